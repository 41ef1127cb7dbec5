/* Lends stacks to threads, for one job at a time.
 *
 * No signal may arrive meanwhile. The kernel would take the thread to be off its alternate stack,
 * and would put the new handler's frame over that of the handler which is recording. */
#include "recorder/os/own_stack.h"

enum {
    STACK_SIZE = 192 * 1024,
    GUARD_SIZE = 64 * 1024, /* the largest page */
    MOST_SPARES = 32,
};

/* The lowest addresses of stacks that are free. A forked child can use them as they are. */
static _Atomic(char *) spares[MOST_SPARES];

#if MMREC_RAW_LINUX && (defined(__x86_64__) || defined(__aarch64__))

/* The frame pointer leads unwinders back to the program's stack. gdb follows a step to a lower
 * address only out of a signal frame. The call and its return pair up, as a shadow stack needs. */
__attribute__((visibility("hidden"))) void mmrec_call_on_stack(void *context, void (*job)(void *),
                                                               char *top);
__asm__(".pushsection .text\n"
        ".globl mmrec_call_on_stack\n"
        ".hidden mmrec_call_on_stack\n"
        ".type mmrec_call_on_stack, %function\n"
        ".p2align 4\n"
        "mmrec_call_on_stack:\n"
        "    .cfi_startproc\n"
        "    .cfi_signal_frame\n"
#ifdef __x86_64__
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    .cfi_restore %rbp\n"
#else
        "    hint 34\n" /* bti c, for a linker's veneer */
        "    stp x29, x30, [sp, -16]!\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset x29, -16\n"
        "    .cfi_offset x30, -8\n"
        "    mov x29, sp\n"
        "    .cfi_def_cfa_register x29\n"
        "    mov sp, x2\n"
        "    blr x1\n"
        "    mov sp, x29\n"
        "    ldp x29, x30, [sp], 16\n"
        "    .cfi_def_cfa sp, 0\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
#endif
        "    ret\n"
        "    .cfi_endproc\n"
        ".size mmrec_call_on_stack, . - mmrec_call_on_stack\n"
        ".popsection");

/* Every sanitizer that replaces malloc defines this function. */
size_t __sanitizer_get_heap_size(void) __attribute__((weak));

/* Sanitizers and Valgrind track each thread's stack, and their programs need large stacks
 * anyway. */
static bool is_stack_watched(void)
{
    static _Atomic enum {
        UNKNOWN,
        WATCHED,
        UNWATCHED
    } state;
    if (state == UNKNOWN)
        state = __sanitizer_get_heap_size || mmrec_system_is_under_valgrind() ? WATCHED : UNWATCHED;
    return state == WATCHED;
}

static char *take_stack(void)
{
    char *stack;
    for (size_t i = 0; i < MOST_SPARES; i++)
        if (spares[i] && (stack = atomic_exchange(&spares[i], NULL)))
            return stack;
    return mmrec_system_map_stack(STACK_SIZE, GUARD_SIZE);
}

static void return_stack(char *stack)
{
    for (size_t i = 0; i < MOST_SPARES; i++) {
        char *none = NULL;
        if (atomic_compare_exchange_strong(&spares[i], &none, stack))
            return;
    }
    mmrec_system_unmap(stack, STACK_SIZE);
}

void mmrec_own_stack_run(void (*job)(void *context), void *context)
{
    if (mmrec_own_stack_is_in_use() || is_stack_watched() || !mmrec_system_hold_signals()) {
        job(context);
        return;
    }
    char *stack = take_stack();
    if (stack) {
        mmrec_call_on_stack(context, job, stack + STACK_SIZE);
        /* Out of a signal frame, unwinders name the instruction after the call. */
        __asm__ volatile("nop");
        return_stack(stack);
    } else {
        job(context);
    }
    mmrec_system_release_signals();
}

#else

void mmrec_own_stack_run(void (*job)(void *context), void *context)
{
    job(context);
}

#endif

void mmrec_own_stack_trim(void)
{
    for (size_t i = 0; i < MOST_SPARES; i++)
        mmrec_system_unmap(atomic_exchange(&spares[i], NULL), STACK_SIZE);
}
