/* Preloaded into a program under QEMU, so that the programs which it starts are emulated too.
   EMULATOR is the path of QEMU, whose settings are in the environment. */

#define _GNU_SOURCE
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* QEMU itself must not inherit this. It sets it anew for each guest. */
__attribute__((constructor)) static void hide(void) { unsetenv("LD_PRELOAD"); }

#define EMULATED(words, file, arguments)                                    \
    size_t count = 0;                                                       \
    while (arguments[count]) count++;                                       \
    char *words[count + 2];                                                 \
    words[0] = EMULATOR, words[1] = (char *)file;                           \
    memcpy(words + 2, arguments + 1, count * sizeof *arguments)

int posix_spawnp(pid_t *id, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {
    EMULATED(words, file, arguments);
    return posix_spawn(id, EMULATOR, actions, attributes, words, variables);
}

int execvp(const char *file, char *const arguments[]) {
    EMULATED(words, file, arguments);
    return execv(EMULATOR, words);
}
