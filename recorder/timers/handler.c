/* Takes a sample: copies the interrupted thread's registers and the top of its stack to the buffer.
 * Nothing here uses thread-local storage, which Go's runtime may have replaced. */
#include "recorder/timers/handler.h"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "recorder/timers/raw_calls.h"
#include "recorder/timers/sample_buffer.h"
#include "recorder/timers/thread_timers.h"

enum {
    /* After so many samples without a free slot, mmrec is taken for dead. */
    MOST_LOST_IN_A_ROW = 5000,
    RESTORER_FLAG = 0x04000000, /* SA_RESTORER */
};

static struct kernel_action replaced;

void timer_signal_entry(int number, siginfo_t *signal, void *context);
void timer_signal_return(void);
void take_sample(struct thread *thread, const ucontext_t *context);
void forward_signal(int number, siginfo_t *signal, void *context);

/* The program's alternate stack may have room for the kernel's frame and no more, so the entry
 * moves to the stack below the `struct thread` that the timer's value points to. The return from
 * the signal restores every register. */
_Static_assert(SI_TIMER == -2 && offsetof(siginfo_t, si_code) == 8 &&
                   offsetof(siginfo_t, si_value) == 24,
               "timer_signal_entry spells these out");
#ifdef __x86_64__
__asm__(".pushsection .text\n"
        ".globl timer_signal_entry, timer_signal_return\n"
        ".hidden timer_signal_entry, timer_signal_return\n"
        "timer_signal_entry:\n"
        "    endbr64\n"
        "    cmpl $-2, 8(%rsi)\n"
        "    jne forward_signal\n"
        "    mov %rsp, %rbx\n"
        "    mov 24(%rsi), %rdi\n"
        "    mov %rdx, %rsi\n"
        "    mov %rdi, %rsp\n"
        "    call take_sample\n"
        "    mov %rbx, %rsp\n"
        "    ret\n"
        "timer_signal_return:\n"
        "    movq $15, %rax\n" /* rt_sigreturn, in the form that unwinders know */
        "    syscall\n"
        ".popsection");

static void copy_registers(uint64_t *registers, const mcontext_t *machine)
{
    static const uint8_t order[TIMER_REGISTER_COUNT] = {
        REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < TIMER_REGISTER_COUNT; i++)
        registers[i] = (uint64_t)machine->gregs[order[i]];
}
#else
__asm__(".pushsection .text\n"
        ".globl timer_signal_entry\n"
        ".hidden timer_signal_entry\n"
        ".balign 4\n"
        "timer_signal_entry:\n"
        "    hint 34\n" /* bti c */
        "    ldr w9, [x1, 8]\n"
        "    cmn w9, 2\n"
        "    b.eq 1f\n"
        "    b forward_signal\n"
        "1:  mov x19, sp\n"
        "    mov x20, x30\n"
        "    ldr x0, [x1, 24]\n"
        "    mov x1, x2\n"
        "    mov sp, x0\n"
        "    bl take_sample\n"
        "    mov sp, x19\n"
        "    mov x30, x20\n"
        "    ret\n"
        ".popsection");

static void copy_registers(uint64_t *registers, const mcontext_t *machine)
{
    for (size_t i = 0; i < TIMER_STACK_POINTER; i++)
        registers[i] = machine->regs[i];
    registers[TIMER_STACK_POINTER] = machine->sp;
    registers[TIMER_PROGRAM_COUNTER] = machine->pc;
}
#endif

/* The thread may be on a coroutine's stack, whose end is not known. The kernel stops at the first
 * page that cannot be read, where a plain copy would fault. */
static size_t copy_stack(const struct thread *thread, uint64_t pointer, void *copy, size_t room)
{
    size_t depth = thread->stack_top - pointer, size = depth < room ? depth : room;
    struct iovec local = {copy, size}, remote = {(void *)pointer, size};
    long copied = KERNEL(process_vm_readv, thread->id, &local, 1, &remote, 1, 0);
    if (copied == -EPERM || copied == -ENOSYS)
        channel_note_gap(GAP_NO_STACK_COPY);
    return copied < 0 ? 0 : (size_t)copied;
}

static void write_sample(struct timer_buffer *buffer, struct thread *thread,
                         const mcontext_t *machine)
{
    struct timer_record *record = channel_claim(RECORD_SAMPLE, thread->id);
    if (!record) {
        buffer->lost_samples++;
        if (++thread->lost_in_a_row == MOST_LOST_IN_A_ROW) {
            channel_note_gap(GAP_NOT_READ);
            thread_delete_timer(thread);
        }
        return;
    }
    thread->lost_in_a_row = 0;
    uint64_t *registers = (uint64_t *)(record + 1);
    copy_registers(registers, machine);
    record->cpu_time = kernel_time(CLOCK_THREAD_CPUTIME_ID);
    record->tick_time = kernel_time(kernel_thread_clock(0, TICK_TIME_CLOCK));
    KERNEL(prctl, PR_GET_NAME, record->name);
    record->size = TIMER_REGISTER_COUNT * sizeof *registers;
    record->size += copy_stack(thread, registers[TIMER_STACK_POINTER],
                               registers + TIMER_REGISTER_COUNT, PAYLOAD_LIMIT - record->size);
    channel_publish(record);
}

__attribute__((used)) void take_sample(struct thread *thread, const ucontext_t *context)
{
    if (!channel_enter())
        return;
    struct timer_buffer *buffer = channel_buffer();
    if (buffer ? buffer->is_stopped : channel_has_failed())
        thread_delete_timer(thread);
    else if (buffer)
        write_sample(buffer, thread, &context->uc_mcontext);
    channel_leave();
}

static long swap_in_kernel(const struct kernel_action *action, struct kernel_action *old)
{
    return KERNEL(rt_sigaction, TIMER_SIGNAL, action, old, sizeof action->mask);
}

__attribute__((used)) void forward_signal(int number, siginfo_t *signal, void *context)
{
    if (!replaced.handler) { /* SIG_DFL, which ends the process */
        swap_in_kernel(&replaced, NULL);
        long thread = KERNEL(gettid);
        KERNEL(tkill, thread, number);
    } else if ((uintptr_t)replaced.handler != (uintptr_t)SIG_IGN) {
        replaced.handler(number, signal, context);
    }
}

bool handler_install(void)
{
    struct kernel_action action = {0};
    if (swap_in_kernel(NULL, &action) != 0)
        return false;
    if (action.handler == timer_signal_entry)
        return true;
    replaced = action;
    /* No handler of the program's may run on the handler's own stack, or leave it by longjmp. */
    action = (struct kernel_action){.handler = timer_signal_entry,
                                    .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
                                    .mask = UINT64_MAX};
#ifdef __x86_64__
    action.flags |= RESTORER_FLAG;
    action.restorer = timer_signal_return;
#endif
    return swap_in_kernel(&action, NULL) == 0;
}

void handler_swap_action(const struct kernel_action *action, struct kernel_action *old)
{
    struct kernel_action previous = replaced;
    if (action)
        replaced = *action;
    if (old)
        *old = previous;
}
