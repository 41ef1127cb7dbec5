/* Calls, returns and tail calls that need no dispatcher, and the way into and out of it.
 *
 * A translated call pushes the program's return address and then makes a real call, whose own
 * return address goes into the frame. A translated return is a real ret, so the processor's return
 * prediction works. counting/frames.c does in C what the macros here do. */
#include "counters/translator/base/layout.h"

#define SAVED(number) %gs:(THREAD_REGISTERS + 8 * number)

.macro exit_with reason
    movl $\reason, %gs:THREAD_EXIT
    jmp stub_exit
.endm

/* Fills in the frame at r10 for the context in r11, and leaves its slots in r11. Uses rax. Some
 * processors hold each load until the addresses of earlier stores are known, and the callee's first
 * counter is such a store. So the slots are loaded early. */
.macro open_frame
    mov %r11, FRAME_CONTEXT(%r10)
    mov CONTEXT_TOTAL(%r11), %rax
    mov CONTEXT_SLOTS(%r11), %r11
    mov CONTEXT_COST(%rax), %rax
    mov %rax, FRAME_TOTAL(%r10)
    movq $0, FRAME_COST(%r10)
    mov %r11, FRAME_SLOTS(%r10)
    mov %r10, %gs:THREAD_TOP
.endm

/* Keeps rax where the real call's return address was. */
.macro push_call_frame
    add $FRAME_SIZE, %r10
    pop FRAME_CODE(%r10)
    mov %rsp, FRAME_STACK(%r10)
    push %rax
    mov 8(%rsp), %rax
    mov %rax, FRAME_GUEST(%r10)
    open_frame
    pop %rax
.endm

/* For the frame's cost in r11; uses rax. It goes to `overdrawn`, with that cost still added to the
 * context in rax, if the dispatcher has to look at that context. */
.macro close_frame overdrawn
    mov FRAME_CONTEXT(%r10), %rax
    add %r11, CONTEXT_COST(%rax)
    jc \overdrawn
    add %r11, FRAME_COST - FRAME_SIZE(%r10)
    add FRAME_TOTAL(%r10), %r11
    mov CONTEXT_TOTAL(%rax), %rax
    mov %r11, CONTEXT_COST(%rax)
    sub $FRAME_SIZE, %r10
    mov %r10, %gs:THREAD_TOP
.endm

/* Finds the context of the thread's target under the slot at r11, first in the slot and then in
 * the ledger's table. Leaves it in rcx, and its code in the thread's `next`. Uses rax. */
.macro find_context missing
    mov %gs:THREAD_TARGET, %rax
    mov (%r11), %rcx
    test %rcx, %rcx
    jz \missing
    cmp LINK_KEY(%rcx), %rax
    je 2f
    mov %gs:THREAD_CONTEXTS, %rcx
    add %r11, %rax
    imul $TABLE_MULTIPLIER, %rax, %rax
    shr $24, %rax
    and TABLE_MASK(%rcx), %rax
    mov TABLE_BUCKETS(%rcx), %rcx
    lea -LINK_NEXT(%rcx, %rax, 8), %rcx
    mov %gs:THREAD_TARGET, %rax
1:  mov LINK_NEXT(%rcx), %rcx
    test %rcx, %rcx
    jz \missing
    cmp LINK_KEY(%rcx), %rax
    jne 1b
    cmp LINK_OWNER(%rcx), %r11
    jne 1b
2:  mov CONTEXT_ENTRY(%rcx), %rax
    mov ENTRY_SHORTCUT(%rax), %rax
    test %rax, %rax
    jz \missing
    mov %rax, %gs:THREAD_NEXT
.endm

.macro spill
    mov %rax, %gs:THREAD_SPILL
    mov %rcx, %gs:THREAD_SPILL + 8
.endm

.macro unspill
    mov %gs:THREAD_SPILL, %rax
    mov %gs:THREAD_SPILL + 8, %rcx
.endm

/* r11 has the offset of the site's slot. */
.macro tail_call most, reason
    mov %r11d, %gs:THREAD_SITE
    spill
    cmp FRAME_STACK(%r10), %rsp
    ja 8f
    cmp %gs:THREAD_LIMIT, %r10
    jae 8f
    cmpq $0, FRAME_GUEST(%r10)
    jns 3f
    cmpb $\most, FRAME_GUEST(%r10)
    jae 5f
3:  add FRAME_SLOTS(%r10), %r11
    find_context 8f
    mov FRAME_GUEST(%r10), %r11
    movzbl %r11b, %eax
    sar $63, %r11
    and %r11, %rax
    inc %eax
    bts $63, %rax
    mov %rax, FRAME_SIZE + FRAME_GUEST(%r10)
    mov FRAME_STACK(%r10), %rax
    mov %rax, FRAME_SIZE + FRAME_STACK(%r10)
    mov %gs:THREAD_SITE, %eax
    mov %rax, FRAME_SIZE + FRAME_CODE(%r10)
4:  mov %rcx, %r11
    add $FRAME_SIZE, %r10
    open_frame
    unspill
    jmp *%gs:THREAD_NEXT

    /* The new frame takes the place of the top one. */
5:  cmpb $0x80, FRAME_GUEST + 7(%r10)
    jne 8f
    mov FRAME_SLOTS - FRAME_SIZE(%r10), %r11
    add FRAME_CODE(%r10), %r11
    find_context 8f
    mov FRAME_COST(%r10), %r11
    close_frame 7f
    jmp 4b
7:  sub %r11, CONTEXT_COST(%rax)
8:  unspill
    exit_with \reason
.endm

    .text
LABEL(stub_enter)
    push_call_frame
LABEL(stub_enter_end)

    .balign 64
LABEL(stubs_start)
/* r11 has the potential at the end of the block that returns. */
LABEL(stub_return)
    add FRAME_COST(%r10), %r11
    cmp FRAME_STACK(%r10), %rsp
    jne 5f
    push %rax
1:  mov 8(%rsp), %rax
    cmp FRAME_GUEST(%r10), %rax
    jne 2f
    close_frame 3f
    pop %rax
    mov FRAME_SLOTS(%r10), %r11
    push FRAME_SIZE + FRAME_CODE(%r10)
    ret $8
2:  cmpb $0x80, FRAME_GUEST + 7(%r10) /* a tail call's, with no other tag */
    jne 4f
    close_frame 3f
    mov FRAME_COST(%r10), %r11
    jmp 1b
3:  sub %r11, CONTEXT_COST(%rax)
4:  pop %rax
5:  mov %r11, FRAME_COST(%r10)
    exit_with EXIT_RETURN

    .balign 64
/* r11 has the address of the site's slot. */
LABEL(stub_indirect_call)
    spill
    cmp %gs:THREAD_LIMIT, %r10
    jae 8f
    find_context 8f
    mov %rcx, %r11
    push_call_frame
    unspill
    jmp *%gs:THREAD_NEXT
8:  unspill
LABEL(stub_slow_call)
    exit_with EXIT_CALL

    .balign 64
LABEL(stub_tail_call)
    tail_call MOST_TAIL_CALLS, EXIT_TAIL_CALL

    .balign 64
LABEL(stub_indirect_tail)
    tail_call MOST_INDIRECT_TAIL_CALLS, EXIT_JUMP

LABEL(stub_slow_tail_call)
    mov %r11d, %gs:THREAD_SITE
    exit_with EXIT_TAIL_CALL

LABEL(stub_slow_jump)
    mov %r11, %gs:THREAD_TARGET
    movl $0, %gs:THREAD_SITE
    exit_with EXIT_JUMP

/* With a signal pending, the trap flag makes the handler follow the thread from here on. */
LABEL(stub_resume)
    mov %gs:THREAD_FLAGS, %rax
    cmpl $0, %gs:THREAD_HAS_SIGNAL
    je 1f
    or $TRAP_FLAG, %eax
1:  push %rax
    mov SAVED(0), %rax
    mov SAVED(1), %rcx
    mov SAVED(2), %rdx
    mov SAVED(3), %rbx
    mov SAVED(5), %rbp
    mov SAVED(6), %rsi
    mov SAVED(7), %rdi
    mov SAVED(8), %r8
    mov SAVED(9), %r9
    mov %gs:THREAD_LIVE, %r10
    mov %gs:THREAD_LIVE + 8, %r11
    mov SAVED(12), %r12
    mov SAVED(13), %r13
    mov SAVED(14), %r14
    mov SAVED(15), %r15
    popf
    mov SAVED(4), %rsp
    jmp *%gs:THREAD_NEXT

LABEL(stub_await_signal)
    jmp stub_await_signal
LABEL(stubs_end)

LABEL(stub_exit)
    mov %rsp, SAVED(4)
    mov %gs:THREAD_STACK, %rsp
    pushf
    pop %gs:THREAD_FLAGS
    cld
    testl $ALIGNMENT_FLAG, %gs:THREAD_FLAGS
    jz 1f
    push $0
    popf
1:  mov %rax, SAVED(0)
    mov %rcx, SAVED(1)
    mov %rdx, SAVED(2)
    mov %rbx, SAVED(3)
    mov %rbp, SAVED(5)
    mov %rsi, SAVED(6)
    mov %rdi, SAVED(7)
    mov %r8, SAVED(8)
    mov %r9, SAVED(9)
    mov %r10, %gs:THREAD_LIVE
    mov %r11, %gs:THREAD_LIVE + 8
    mov %r12, SAVED(12)
    mov %r13, SAVED(13)
    mov %r14, SAVED(14)
    mov %r15, SAVED(15)
    mov %gs:THREAD_SELF, %rdi
    call dispatch
    jmp stub_resume

    .section .note.GNU-stack, "", @progbits
