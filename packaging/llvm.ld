/* Nothing unwinds through LLVM, since llvm.c takes over `throw`. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;
