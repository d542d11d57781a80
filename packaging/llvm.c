/* What the bundled LLVM has besides LLVM. The linker's --wrap sends LLVM's calls here. */

#include <stddef.h>
#include <stdint.h>
#include <sys/random.h>

static void (*on_failure)(void);

/* The hook does not return if the failure is in a call of Cruller's. */
void cruller_on_failure(void (*hook)(void)) { on_failure = hook; }

_Noreturn void __real_abort(void);

_Noreturn void __wrap_abort(void) {
    if (on_failure) on_failure();
    __real_abort();
}

_Noreturn void __wrap_exit(int status) { __wrap_abort(); }

/* Only `operator new` throws. */
_Noreturn void __wrap___cxa_throw(void *thrown, void *type, void (*destructor)(void *)) { __wrap_abort(); }

/* The process may exit while one of our threads compiles, so static objects are never destroyed. */
int __wrap___cxa_atexit(void (*destructor)(void *), void *object, void *library) { return 0; }

/* Debian compiles LLVM for a C library that has the rest of this file, and version 2.28 does not. */

char __libc_single_threaded = 0;

uint32_t arc4random(void) {
    uint32_t bits = 0;
    return getrandom(&bits, sizeof bits, 0) == sizeof bits ? bits : 0;
}

/* Only LLVM's timers ask how much memory is in use. */
struct usage { size_t fields[10]; };
struct usage mallinfo2(void) { return (struct usage){0}; }
