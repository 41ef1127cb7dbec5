/* The parts of base/ that need exact instructions, and the functions of <string.h> that the
 * translator and the compiler call. */
#include "counters/translator/base/layout.h"

.macro load_call
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %r10
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov (%rdi), %rax
    mov 8(%rdi), %rdi
.endm

    .text
LABEL(kernel_call)
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
LABEL(kernel_call_done)
    ret

LABEL(kernel_forward)
    cmpl $0, %gs:THREAD_HAS_SIGNAL
    jne kernel_forward_refused
    load_call
    syscall
LABEL(kernel_forward_done)
    ret
LABEL(kernel_forward_refused)
    mov $-512, %rax
    ret

LABEL(kernel_forward_now)
    load_call
    syscall
    ret

/* The child may share the parent's stack, and so leaves it before it touches memory. */
LABEL(thread_clone)
    push %rbx
    push %rbp
    mov %rsi, %rbx
    mov %rdx, %rbp
    load_call
    syscall
    test %rax, %rax
    jz 1f
    pop %rbp
    pop %rbx
    ret
1:  mov THREAD_STACK(%rbx), %rsp
    mov %rbx, %rdi
    call *%rbp

/* Once the flag is clear, a new thread may have this one's stack. */
LABEL(thread_vanish)
    movb $0, (%rsi)
    mov $60, %eax /* SYS_exit */
    syscall

LABEL(kernel_restore_context)
    mov %rdi, %rsp
LABEL(kernel_leave_handler)
    mov $15, %eax /* SYS_rt_sigreturn */
    syscall

LABEL(guest_access)
    mov %rdx, %rcx
LABEL(guest_copy_access)
    rep movsb
    mov $1, %eax
    ret

LABEL(guest_read_counter)
    mov %edi, %ecx
LABEL(guest_counter_access)
    rdpmc
    mov %eax, (%rsi)
    mov %edx, 4(%rsi)
    mov $1, %eax
    ret

LABEL(guest_access_failed)
    xor %eax, %eax
    ret

/* Most copies are of a record or an instruction, for which rep movsb is slow to start. */
LABEL(memcpy)
    mov %rdi, %rax
    cmp $128, %rdx
    ja 4f
1:  cmp $8, %rdx
    jb 2f
    sub $8, %rdx
    mov (%rsi, %rdx), %rcx
    mov %rcx, (%rdi, %rdx)
    jmp 1b
2:  sub $1, %rdx
    jb 3f
    movzbl (%rsi, %rdx), %ecx
    mov %cl, (%rdi, %rdx)
    jmp 2b
3:  ret
4:  mov %rdx, %rcx
    rep movsb
    ret

LABEL(memmove)
    mov %rdi, %rax
    cmp %rsi, %rdi
    ja 1b
    jmp 4b

LABEL(memset)
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret

LABEL(bcmp) /* clang calls it for a test of equality */
LABEL(memcmp)
    xor %eax, %eax
    xor %r8d, %r8d
1:  cmp %rdx, %r8
    je 2f
    movzbl (%rdi, %r8), %eax
    movzbl (%rsi, %r8), %ecx
    inc %r8
    sub %ecx, %eax
    jz 1b
2:  ret

LABEL(strlen)
    mov $-1, %rax
1:  inc %rax
    cmpb $0, (%rdi, %rax)
    jne 1b
    ret

    .section .note.GNU-stack, "", @progbits
