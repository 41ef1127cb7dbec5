#include "counters/translator/system/signals.h"

#include <sys/mman.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/code/critical_sections.h"
#include "counters/translator/code/stubs.h"
#include "counters/translator/counting/transfers.h"
#include "counters/translator/system/signal_frames.h"
#include "counters/translator/system/stops.h"

#define FAULTS (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))
#define ALWAYS_CAUGHT (NEEDED_SIGNALS | SIGNAL_BIT(STOP_SIGNAL))
#define UNCATCHABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define NOT_FATAL                                                                            \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | \
     SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

#define DEFAULT_HANDLER 0
#define IGNORING_HANDLER 1
#define HAS_RESTORER 0x04000000U /* SA_RESTORER */

enum {
    DIRECTION_FLAG = 0x400,
    RESUME_FLAG = 0x10000,
    PAGE_FAULT = 14,
    INVALID_OPCODE = 6,
    FETCH_ERROR = 0x14,
};

bool signals_hold(const struct thread *thread, uint64_t *mask)
{
    *mask = signal_mask_set(UINT64_MAX);
    if (!thread->has_signal)
        return true;
    signal_mask_set(*mask);
    return false;
}

static void set_kernel_action(int number, struct signal_action action)
{
    kernel_call(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
}

static _Noreturn void die(int number)
{
    set_kernel_action(number, (struct signal_action){.handler = DEFAULT_HANDLER});
    signal_mask_set(~SIGNAL_BIT(number));
    kernel_call(SYS_tkill, kernel_call(SYS_gettid), number);
    for (;;) /* the first process of a namespace cannot signal itself */
        kernel_call(SYS_exit_group, 128 + number);
}

static void handle(int number, siginfo_t *info, struct signal_context *context);

/* A signal that would kill is caught too, so that the counts end at the right instruction. */
static void install(int number, const struct signal_action *action)
{
    const bool is_caught =
        SIGNAL_BIT(number) & ALWAYS_CAUGHT || action->handler > IGNORING_HANDLER ||
        (action->handler == DEFAULT_HANDLER && !(SIGNAL_BIT(number) & NOT_FATAL));
    const uint64_t kept = action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT);
    const uint64_t restart = action->handler > IGNORING_HANDLER ? 0 : SA_RESTART;
    set_kernel_action(number, (struct signal_action){
                                  is_caught ? (uint64_t)handle : action->handler,
                                  kept | restart | SA_SIGINFO | SA_ONSTACK | HAS_RESTORER,
                                  (uint64_t)kernel_leave_handler,
                                  UINT64_MAX,
                              });
}

void signals_init(struct process *process)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct signal_action *action = &process->actions[number];
        if (!(SIGNAL_BIT(number) & UNCATCHABLE))
            kernel_call(SYS_rt_sigaction, number, NULL, action, sizeof action->mask);
        if (!(SIGNAL_BIT(number) & (UNCATCHABLE | NOT_FATAL)))
            install(number, action);
    }
}

void signals_clear_handlers(struct process *process)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct signal_action *action = &process->actions[number];
        *action = (struct signal_action){
            .handler = action->handler == IGNORING_HANDLER ? IGNORING_HANDLER : DEFAULT_HANDLER};
        if (!(SIGNAL_BIT(number) & (UNCATCHABLE | NOT_FATAL)))
            install(number, action);
    }
}

void signals_prepare_exec(const struct process *process, bool is_undone)
{
    for (int number = 1; number <= STOP_SIGNAL; number++) {
        const struct signal_action *action = &process->actions[number];
        if (!(SIGNAL_BIT(number) & ALWAYS_CAUGHT) || action->handler != IGNORING_HANDLER)
            continue;
        if (is_undone)
            install(number, action);
        else
            set_kernel_action(number, *action);
    }
}

static stack_t find_own_stack(const struct thread *thread)
{
    return (stack_t){.ss_sp = thread->stack, .ss_size = SIGNAL_STACK_SIZE};
}

void signals_use_own_stack(const struct thread *thread)
{
    const stack_t stack = find_own_stack(thread);
    kernel_call(SYS_sigaltstack, &stack, NULL);
}

/* The kernel does this for a signal that becomes ignored, which a needed one never is. */
static void discard_pending(int number)
{
    const uint64_t set = SIGNAL_BIT(number);
    while (kernel_call(SYS_rt_sigtimedwait, &set, NULL, &(struct timespec){0}, sizeof set) > 0)
        continue;
}

long signals_set_action(struct thread *thread, const uint64_t *arguments)
{
    const int number = (int)arguments[0];
    struct signal_action action;
    if (arguments[3] != sizeof action.mask || number < 1 || number > SIGNAL_COUNT ||
        (arguments[1] && SIGNAL_BIT(number) & UNCATCHABLE))
        return -EINVAL;
    if (arguments[1] && !guest_read(&action, arguments[1], sizeof action))
        return -EFAULT;
    lock_take();
    const struct signal_action old = thread->process->actions[number];
    if (arguments[1]) {
        action.mask &= ~UNCATCHABLE;
        action.flags &= SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART |
                        SA_NODEFER | SA_RESETHAND | HAS_RESTORER;
        thread->process->actions[number] = action;
        install(number, &action);
        if (action.handler == IGNORING_HANDLER && SIGNAL_BIT(number) & NEEDED_SIGNALS)
            discard_pending(number);
    }
    lock_release();
    return !arguments[2] || guest_write(arguments[2], &old, sizeof old) ? 0 : -EFAULT;
}

/* Delivery */

/* Makes a context the program's own, as it would be without the translator. */
static void recover(struct thread *thread, const struct position *position, uint64_t *registers)
{
    struct pending_signal *pending = &thread->pending;
    thread->interruption = position->interruption;
    if (position->is_repeat)
        thread->interruption.rounds = thread->spill[0] - registers[REG_RCX];
    if (position->borrowed >= 0)
        registers[position->borrowed == RBP   ? REG_RBP
                  : position->borrowed == RSI ? REG_RSI
                                              : REG_RDI] = thread->spill[0];
    if (position->held & HELD_R10)
        thread->registers[R10] = registers[REG_R10];
    if (position->held & HELD_R11)
        thread->registers[R11] = registers[REG_R11];
    registers[REG_R10] = thread->registers[R10];
    registers[REG_R11] = thread->registers[R11];
    registers[REG_RSP] += position->has_pushed ? sizeof(uint64_t) : 0;
    registers[REG_RIP] = thread->interruption.address =
        critical_sections_abort(thread, position->interruption.address);
    registers[REG_EFL] &= ~(uint64_t)TRAP_FLAG;
    registers[REG_ERR] = pending->error;
    registers[REG_TRAPNO] = pending->trap;
    registers[REG_CR2] = pending->fault_address;
    const uint64_t named = (uint64_t)pending->info.si_addr; /* also si_call_addr */
    if (pending->is_forced &&
        (pending->info.si_signo == SIGSYS || (named >= ZONE && named < ZONE_END)))
        pending->info.si_addr = (void *)registers[REG_RIP];
}

/* Changes the context so that the thread goes to the dispatcher, and from there to the handler. */
static void deliver(struct thread *thread, const struct position *position,
                    struct signal_context *context)
{
    const struct pending_signal *pending = &thread->pending;
    const int number = pending->info.si_signo;
    uint64_t *registers = context->registers;
    recover(thread, position, registers);
    struct signal_action *action = &thread->process->actions[number];
    const struct signal_action taken =
        pending->is_stop ? (struct signal_action){.handler = IGNORING_HANDLER} : *action;
    const bool is_handled = taken.handler > IGNORING_HANDLER &&
                            !(pending->is_forced && pending->handler_mask & SIGNAL_BIT(number));
    const uint64_t frame = is_handled ? signal_frames_push(thread, &taken, context) : 0;
    thread->target = frame ? taken.handler : 0;
    context->mask = pending->mask;
    if (frame) {
        registers[REG_RSP] = frame;
        registers[REG_RAX] = 0;
        registers[REG_RDI] = (uint64_t)number;
        registers[REG_RSI] = frame + offsetof(struct signal_frame, info);
        registers[REG_RDX] = frame + offsetof(struct signal_frame, context);
        registers[REG_EFL] &= ~(uint64_t)(DIRECTION_FLAG | RESUME_FLAG);
        context->vector_state = 0; /* the kernel resets it */
        context->mask = pending->handler_mask | taken.mask |
                        (taken.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
        if (taken.flags & SA_RESETHAND) {
            action->handler = DEFAULT_HANDLER;
            install(number, action);
        }
    } else if (is_handled) {
        thread->interruption.fatal_signal = SIGSEGV;
    } else if (pending->is_forced ||
               (taken.handler == DEFAULT_HANDLER && !(SIGNAL_BIT(number) & NOT_FATAL))) {
        thread->interruption.fatal_signal = number;
        context->mask = UINT64_MAX;
    }
    registers[REG_RIP] = (uint64_t)stub_exit;
    thread->exit = EXIT_SIGNAL;
    thread->has_signal = false;
    signal_mask_requeue(thread);
}

/* A crash handler may send itself the siginfo_t of a fault. That arrives after a system call. */
static bool was_raised_by_instruction(const siginfo_t *info, uint64_t code)
{
    const bool follows_call = code == (uint64_t)kernel_call_done ||
                              code == (uint64_t)kernel_forward_done || code == (uint64_t)stub_exit;
    const uint64_t raised = SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP) | (follows_call ? 0 : FAULTS);
    return info->si_code > 0 && SIGNAL_BIT(info->si_signo) & raised;
}

static bool is_ignored(const struct process *process, int number)
{
    const uint64_t handler = process->actions[number].handler;
    return handler == IGNORING_HANDLER ||
           (handler == DEFAULT_HANDLER && kernel_call(SYS_getpid) == 1);
}

/* False if the signal has no effect yet. */
static bool accept(struct thread *thread, const siginfo_t *info, struct signal_context *context)
{
    const int number = info->si_signo;
    uint64_t *registers = context->registers;
    const bool is_forced = was_raised_by_instruction(info, registers[REG_RIP]);
    if (SIGNAL_BIT(number) & NEEDED_SIGNALS && (!is_forced || number == SIGTRAP) &&
        (thread->has_signal || thread->has_unblocked_faults)) {
        signal_mask_defer(thread, info);
        return false;
    }
    const bool is_stop = stops_is_request(info);
    if (thread->has_signal || (!is_forced && !is_stop && is_ignored(thread->process, number)))
        return false;
    const bool has_ended_wait = registers[REG_RAX] == (uint64_t)-EINTR &&
                                registers[REG_RIP] == (uint64_t)kernel_forward_done;
    if (has_ended_wait && is_stop) /* the call is made again if the exec fails */
        registers[REG_RIP] = (uint64_t)kernel_forward_refused;
    thread->pending = (struct pending_signal){
        .info = *info,
        .mask = context->mask,
        .handler_mask =
            has_ended_wait && thread->waiting_mask ? *thread->waiting_mask : context->mask,
        .error = registers[REG_ERR],
        .trap = registers[REG_TRAPNO],
        .fault_address = registers[REG_CR2],
        .is_forced = is_forced,
        .is_stop = is_stop,
    };
    thread->has_signal = true;
    context->mask = ~NEEDED_SIGNALS;
    return true;
}

static _Noreturn void report_own_fault(int number, uint64_t code)
{
    char reason[128];
    text_append_number(text_append(reason, "made the exact counter's own code fault, at 0x"), code,
                       16);
    link_tell(EXACT_INVALID, 0, reason);
    die(number);
}

static void handle(int number, siginfo_t *info, struct signal_context *context)
{
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~(uint64_t)ALIGNMENT_FLAG);
    struct thread *thread = thread_current();
    uint64_t *registers = context->registers;
    const uint64_t code = registers[REG_RIP];
    thread->takes_faults = false;
    const bool is_fault = SIGNAL_BIT(number) & FAULTS && was_raised_by_instruction(info, code);
    const bool is_step = number == SIGTRAP && info->si_code == TRAP_TRACE && thread->has_signal;
    if (is_fault &&
        (code == (uint64_t)guest_copy_access || code == (uint64_t)guest_counter_access)) {
        registers[REG_RIP] = (uint64_t)guest_access_failed;
        return;
    }
    /* A fault on the way to a position comes again after the pending signal. */
    if (!is_step && !(is_fault && thread->has_signal) && !accept(thread, info, context))
        return;

    struct position position = {.interruption.address = thread->target, .borrowed = -1};
    if (code == (uint64_t)stub_await_signal || cache_find_position(code, is_fault, &position))
        deliver(thread, &position, context);
    else if (is_fault)
        report_own_fault(number, code);
    else if (code >= (uint64_t)kernel_forward && code < (uint64_t)kernel_forward_done)
        registers[REG_RIP] = (uint64_t)kernel_forward_refused;
    else if (cache_holds(code) || (code >= (uint64_t)stubs_start && code < (uint64_t)stubs_end))
        registers[REG_EFL] |= TRAP_FLAG;
    else
        registers[REG_EFL] &= ~(uint64_t)TRAP_FLAG;
}

void signals_raise(struct thread *thread, int number, int code, uint64_t address)
{
    uint64_t mask;
    if (!signals_hold(thread, &mask))
        return;
    thread->pending = (struct pending_signal){
        .info = {.si_signo = number, .si_code = code},
        .mask = mask,
        .handler_mask = mask,
        .error = number == SIGSEGV ? FETCH_ERROR | (code == SEGV_ACCERR) : 0,
        .trap = number == SIGSEGV ? PAGE_FAULT : INVALID_OPCODE,
        .fault_address = number == SIGSEGV ? address : 0,
        .is_forced = true,
    };
    thread->pending.info.si_addr = (void *)address;
    thread->has_signal = true;
    signal_mask_set(~NEEDED_SIGNALS);
}

void signals_go_on(struct thread *thread, const uint8_t *code, unsigned held)
{
    if (!code) {
        const uint64_t address = thread->target + mappings_measure_code(thread->target);
        signals_raise(thread, SIGSEGV, mappings_find(address) ? SEGV_ACCERR : SEGV_MAPERR, address);
        held = 0;
    }
    const struct exact_frame *top = thread->shared.top;
    frames_stand_at(thread, NULL);
    thread->next = code ? code : stub_await_signal;
    thread->live[0] = held & HELD_R10 ? thread->registers[R10] : (uint64_t)top;
    thread->live[1] = held & HELD_R11 ? thread->registers[R11] : (uint64_t)top->slots;
}

const uint8_t *signals_enter_handler(struct thread *thread)
{
    const struct interruption *where = &thread->interruption;
    if (where->rounds) {
        thread->shared.top->slots[where->block->slot / sizeof(uint64_t)] += where->rounds;
        thread->shared.top->cost += where->rounds;
    }
    if (where->block)
        frames_stop(thread, where->block, where->done);
    if (where->fatal_signal) {
        if (thread->process->is_vforked) {
            lock_release();
        } else {
            stops_begin(thread);
            link_tell(EXACT_KILLED, (uint64_t)where->fatal_signal, NULL);
        }
        die(where->fatal_signal);
    }
    stops_await_end(thread);
    return thread->target ? transfers_enter_handler(thread, thread->target, where->address)
                          : transfers_resume(thread, where->address);
}

long signals_return(struct thread *thread)
{
    struct signal_context context;
    uint64_t mask, *registers = context.registers;
    if (!guest_access(&context, (const void *)thread->registers[RSP], sizeof context))
        die(SIGSEGV);
    if (!signals_hold(thread, &mask))
        return KERNEL_RESTART;
    lock_take();
    thread->interruption.address = transfers_leave_handler(thread);
    lock_release();
    signal_frames_change_stack(thread, context.stack, thread->registers[RSP]);
    context.stack = find_own_stack(thread);
    thread->registers[R10] = registers[REG_R10];
    thread->registers[R11] = registers[REG_R11];
    thread->target = registers[REG_RIP];
    thread->exit = EXIT_SIGNAL_RETURN;
    registers[REG_RIP] = (uint64_t)stub_exit;
    registers[REG_EFL] &= ~(uint64_t)TRAP_FLAG;
    kernel_restore_context(&context);
}
