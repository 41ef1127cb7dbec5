/* The image of the vDSO that the program gets. The kernel's own retries a reading that an update
 * interrupts, and differs between versions. These functions make the system call, and so always
 * take three instructions. */
#include <sys/syscall.h>

#include "counters/translator/base/layout.h"

#define FUNCTIONS clock_gettime, gettimeofday, time, getcpu, clock_getres
#define AT(label) (label - vdso_start)

    .section .rodata
    .balign 8
LABEL(vdso_start)
    .ascii "\177ELF\2\1\1"
    .zero 9
    .short 3, 62 /* ET_DYN, EM_X86_64 */
    .long 1
    .quad 0, AT(segments), 0
    .long 0
    .short 64, 56, 2, 64, 0, 0

segments:
    .long 1, 5 /* PT_LOAD, to read and run */
    .quad 0, 0, 0, AT(vdso_end), AT(vdso_end), 4096
    .long 2, 4 /* PT_DYNAMIC */
    .quad AT(dynamic), AT(dynamic), AT(dynamic), hash - dynamic, hash - dynamic, 8

dynamic:
    .quad 14, soname - strings /* DT_SONAME */
    .quad 4, AT(hash)          /* DT_HASH */
    .quad 5, AT(strings)       /* DT_STRTAB */
    .quad 6, AT(symbols)       /* DT_SYMTAB */
    .quad 10, code - strings   /* DT_STRSZ */
    .quad 11, 24               /* DT_SYMENT */
    .quad 0x6FFFFFF0, AT(versions)    /* DT_VERSYM */
    .quad 0x6FFFFFFC, AT(definitions) /* DT_VERDEF */
    .quad 0x6FFFFFFD, 2               /* DT_VERDEFNUM */
    .quad 0, 0

/* One bucket, whose chain has all the symbols. */
hash:
    .long 1, 6, 1
    .long 0, 2, 3, 4, 5, 0

versions:
    .short 0, 2, 2, 2, 2, 2

/* Flags, a number, the ELF hash of a name, and the distance to the next. */
.macro version flags, number, hash, name, next
    .short 1, \flags, \number, 1
    .long \hash, 20, \next, \name - strings, 0
.endm

definitions:
    version 1, 1, 0x0DEEBFA1, soname, 28
    version 0, 2, 0x03AE75F6, version_name, 0

    .balign 8
symbols:
    .zero 24
    .irp function, FUNCTIONS
    .long name_\function - strings
    .byte 0x12, 0 /* a global function */
    .short 1
    .quad AT(code_\function), 8
    .endr

strings:
    .byte 0
soname:
    .asciz "linux-vdso.so.1"
version_name:
    .asciz "LINUX_2.6"
    .irp function, FUNCTIONS
name_\function:
    .asciz "__vdso_\function"
    .endr

.macro define function, number
code_\function:
    mov $\number, %eax
    syscall
    ret
.endm

code:
    define clock_gettime, SYS_clock_gettime
    define gettimeofday, SYS_gettimeofday
    define time, SYS_time
    define getcpu, SYS_getcpu
    define clock_getres, SYS_clock_getres
LABEL(vdso_end)

    .section .note.GNU-stack, "", @progbits
