/* A program without libc, which runs the same instructions natively and when counted. The first
 * letter of its argument picks what it does. */
#include <sys/syscall.h>

.macro kernel name
    mov $\name, %eax
    syscall
.endm

.macro pick letter, target
    cmpb $\letter, (%rax)
    je \target
.endm

.macro handle signal, handler
    mov $\signal, %edi
    movq $\handler, action
    mov $action, %esi
    xor %edx, %edx
    mov $8, %r10d
    kernel SYS_rt_sigaction
.endm

    .text
    .globl _start
_start:
    mov 16(%rsp), %rax
    pick 'b', branches
    pick 'f', faults
    pick 'r', repeats
    pick 's', signals
done:
    xor %edi, %edi
    kernel SYS_exit_group

/* Short branches, calls, and a long block. */
branches:
    mov $300, %ebx
1:  test $1, %bl
    jz 2f
    test $2, %bl
    jz 2f
    mov $leaf, %eax
    call *%rax
2:  lock incl buffer
    mov $7, %ecx
3:  loop 3b
    dec %ebx
    jnz 1b
    .rept 250
    inc %edx
    .endr
    /* A request that the translator does not know. */
    mov $buffer + 64, %eax
    .irp bits, 3, 13, 61, 51
    rol $\bits, %rdi
    .endr
    xchg %rbx, %rbx
    jmp done
leaf:
    pause
    rep ret

/* Each length from 0 to 20: filling, copying, comparing to the end, and finding a byte early. */
repeats:
    xor %ebx, %ebx
1:  mov $buffer, %edi
    mov %ebx, %ecx
    mov %bl, %al
    rep stosb
    mov $buffer, %esi
    mov $buffer + 256, %edi
    mov %ebx, %ecx
    rep movsq
    mov $buffer, %esi
    mov $buffer + 256, %edi
    mov %ebx, %ecx
    repe cmpsb
    mov $buffer, %edi
    mov $12, %ecx
    xor %eax, %eax
    repne scasb
    inc %ebx
    cmp $20, %ebx
    jbe 1b
    jmp done

signals:
    handle 10, count_down
    mov $5, %ebx
1:  kernel SYS_getpid
    mov %eax, %edi
    mov $10, %esi
    kernel SYS_kill
    dec %ebx
    jnz 1b
    jmp done
count_down:
    mov $40, %ecx
1:  loop 1b
    ret

/* A store faults in the middle of a block. The handler makes the page writable, and the store runs
 * again, with registers that must be as they were. */
faults:
    handle 11, unprotect
    mov $4, %ebx
1:  mov $1, %edx
    call protect
    .rept 9
    inc %r12d
    .endr
    mov %r12d, buffer
    add $100, %r12d
    dec %ebx
    jnz 1b
    cmp $4 * 109, %r12d
    je done
    ud2
unprotect:
    mov $3, %edx
protect:
    mov $buffer, %edi
    mov $4096, %esi
    kernel SYS_mprotect
    ret

restore:
    kernel SYS_rt_sigreturn

    .data
action:
    .quad 0, 0x04000004 /* SA_RESTORER | SA_SIGINFO */, restore, 0

    .bss
    .balign 4096
buffer:
    .zero 4096

    .section .note.GNU-stack, "", @progbits
