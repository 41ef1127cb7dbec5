/* The table of threads takes no lock. */
#include "recorder/timers/thread_timers.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "recorder/timers/raw_calls.h"
#include "recorder/timers/sample_buffer.h"

enum {
    MOST_THREADS = 16384,
    GUARD_SIZE = BUFFER_ALIGNMENT,
    /* The program's own SA_ONSTACK handlers run on this stack too, if the program has set none. */
    SIGNAL_STACK_SIZE = 240 << 10,
    HANDLER_STACK_SIZE = 16 << 10,
    ROOMY_SIGNAL_STACK = 64 << 10,
    /* The classic SIGSTKSZ. The kernel refuses larger register sets, such as AMX, to a process
     * with a signal stack that they would not fit. */
    LARGEST_X86_FRAME = 8 << 10,
    /* A timer counts against RLIMIT_SIGPENDING, and a low limit is left to the program. */
    LOWEST_SIGNAL_LIMIT = 1024,

    /* In nanoseconds. */
    HANDLER_CPU_TIME = 2000000,
    DISARMING_PAUSE = 200000,
};
#define DISARMING_LIMIT (10 * NANOSECONDS)

static _Atomic uint64_t in_use[MOST_THREADS / 64];
static struct thread_timer *_Atomic table[MOST_THREADS];
static atomic_size_t table_size;

static _Thread_local struct thread_timer *self __attribute__((tls_model("initial-exec")));
static pthread_key_t ending_key;
static bool has_ending_key;
static size_t signal_frame_size;

static void *signal_stack_of(struct thread_timer *thread)
{
    return (char *)(thread + 1) - HANDLER_STACK_SIZE - SIGNAL_STACK_SIZE;
}

static struct thread_timer *map_thread(void)
{
    size_t size = GUARD_SIZE + SIGNAL_STACK_SIZE + HANDLER_STACK_SIZE;
    char *memory = kernel_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
    if (!memory)
        return NULL;
    KERNEL(mprotect, memory, GUARD_SIZE, PROT_NONE);
    struct thread_timer *thread = (struct thread_timer *)(memory + size) - 1;
    thread->timer = -1;
    return thread;
}

static void release_index(size_t index)
{
    in_use[index / 64] &= ~(UINT64_C(1) << index % 64);
}

static struct thread_timer *occupy(size_t index)
{
    if (!table[index])
        table[index] = map_thread();
    if (!table[index]) {
        release_index(index);
        return NULL;
    }
    table[index]->index = index;
    size_t size = table_size;
    while (size <= index && !atomic_compare_exchange_weak(&table_size, &size, index + 1))
        continue;
    return table[index];
}

struct thread_timer *thread_timer_allocate(void)
{
    for (size_t word = 0; has_ending_key && word < MOST_THREADS / 64; word++)
        for (uint64_t free; (free = ~in_use[word]);) {
            uint64_t lowest = free & -free;
            if (!(atomic_fetch_or(&in_use[word], lowest) & lowest))
                return occupy(word * 64 + (size_t)__builtin_ctzll(free));
        }
    return NULL;
}

void thread_timer_release(struct thread_timer *thread)
{
    thread->id = 0;
    release_index(thread->index);
}

static void create_timer(struct thread_timer *thread)
{
    struct sigevent event = {.sigev_value.sival_ptr = thread,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)thread->id};
    int timer = -1;
    if (kernel_limit(RLIMIT_SIGPENDING) < LOWEST_SIGNAL_LIMIT ||
        KERNEL(timer_create, kernel_thread_clock(0, USER_TIME_CLOCK), &event, &timer) != 0)
        sample_buffer_note_gap(GAP_NO_TIMER);
    else
        thread->timer = timer;
}

void thread_timer_delete(struct thread_timer *thread)
{
    int timer = atomic_exchange(&thread->timer, -1);
    if (timer >= 0)
        KERNEL(timer_delete, timer);
}

static struct timespec to_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / NANOSECONDS), (long)(time % NANOSECONDS)};
}

static void set_timer(uint64_t first, uint64_t period)
{
    struct itimerspec times = {.it_value = to_timespec(first), .it_interval = to_timespec(period)};
    if (self && self->timer >= 0)
        KERNEL(timer_settime, self->timer, 0, &times, NULL);
}

void thread_timer_pause(void)
{
    set_timer(0, 0);
}

/* A first expiry anywhere in the period gives a thread its share of samples, however short it is.
 */
static void arm_timer(void)
{
    uint64_t random = kernel_time(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15) >> 24;
    set_timer(1 + random % sample_buffer_period(), sample_buffer_period());
}

bool thread_timer_resume(void)
{
    stack_t stack = {0};
    if (!self || KERNEL(sigaltstack, NULL, &stack) != 0)
        return false;
    if (stack.ss_flags & SS_DISABLE) {
        stack = (stack_t){.ss_sp = signal_stack_of(self), .ss_size = SIGNAL_STACK_SIZE};
        if (KERNEL(sigaltstack, &stack, NULL) != 0)
            stack.ss_size = 0;
    }
    if (stack.ss_size < signal_frame_size) {
        sample_buffer_note_gap(GAP_SMALL_SIGNAL_STACK);
        return false;
    }
    arm_timer();
    return stack.ss_size < ROOMY_SIGNAL_STACK;
}

void thread_timer_hide_signal_stack(stack_t *stack)
{
    if (self && stack->ss_sp == signal_stack_of(self))
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}

static void send_time(enum timer_record_kind kind, uint32_t id, bool is_caller)
{
    struct timer_record *record = sample_buffer_claim(kind, id);
    if (!record)
        return;
    record->cpu_time = kernel_time(kernel_thread_clock(id, CPU_TIME_CLOCK));
    if (is_caller)
        KERNEL(prctl, PR_GET_NAME, record->name);
    sample_buffer_publish(record);
}

void thread_timer_begin(struct thread_timer *thread, const void *stack_top)
{
    self = thread;
    thread->id = (uint32_t)KERNEL(gettid);
    thread->stack_top = (uintptr_t)stack_top;
    thread->lost_in_a_row = 0;
    pthread_setspecific(ending_key, thread);
    if (thread->id != sample_buffer_process())
        send_time(RECORD_THREAD_START, thread->id, true);
    create_timer(thread);
    thread_timer_resume();
}

static void end_thread(void *value)
{
    struct thread_timer *thread = value;
    if (!sample_buffer_enter())
        return;
    thread_timer_delete(thread);
    send_time(RECORD_THREAD_END, thread->id, true);
    stack_t stack = {0};
    KERNEL(sigaltstack, NULL, &stack);
    self = NULL;
    if (stack.ss_sp != signal_stack_of(thread) ||
        KERNEL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        thread_timer_release(thread);
    sample_buffer_leave();
}

void thread_timers_initialize(void)
{
    has_ending_key = pthread_key_create(&ending_key, end_thread) == 0;
    signal_frame_size = getauxval(AT_MINSIGSTKSZ);
#ifdef __x86_64__
    if (!signal_frame_size || signal_frame_size > LARGEST_X86_FRAME)
        signal_frame_size = LARGEST_X86_FRAME;
#endif
}

void thread_timers_fork(void)
{
    for (size_t i = 0; i < table_size; i++) {
        struct thread_timer *thread = table[i];
        if (!thread || !(in_use[i / 64] >> i % 64 & 1))
            continue;
        thread->timer = -1; /* a child inherits none */
        if (thread != self)
            thread_timer_release(thread);
    }
    struct thread_timer *thread = self ? self : thread_timer_allocate();
    if (thread)
        thread_timer_begin(thread, self ? (void *)self->stack_top : NULL);
}

static uint64_t from_timeval(struct timeval time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_usec * 1000;
}

void thread_timers_send_times(void)
{
    for (size_t i = 0; i < table_size; i++) {
        uint32_t id = table[i] ? table[i]->id : 0;
        if (id)
            send_time(RECORD_THREAD_TIME, id, table[i] == self);
    }
    struct timer_record *record = sample_buffer_claim(RECORD_USAGE, sample_buffer_process());
    if (!record)
        return;
    struct rusage usage;
    usage.ru_utime = usage.ru_stime = (struct timeval){0};
    KERNEL(getrusage, RUSAGE_SELF, &usage);
    record->user_time = from_timeval(usage.ru_utime);
    record->system_time = from_timeval(usage.ru_stime);
    sample_buffer_publish(record);
}

/* The handler never sleeps interruptibly, and a sleeping thread has no signal to take. */
static bool is_asleep(uint32_t id)
{
    char path[32] = "/proc/self/task/", text[64];
    char *end = path + sizeof "/proc/self/task/" - 1;
    for (uint32_t rest = id; rest; rest /= 10)
        end++;
    for (char *digit = end; id; id /= 10)
        *--digit = (char)('0' + id % 10);
    for (const char *name = "/stat"; *name; name++)
        *end++ = *name;
    size_t length = kernel_read_file(path, text, sizeof text);
    while (length && text[length - 1] != ')')
        length--;
    return length && timer_skip_prefix(text + length, " S");
}

static bool pause_before(uint64_t deadline)
{
    KERNEL(clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = DISARMING_PAUSE});
    return kernel_time(CLOCK_MONOTONIC) < deadline;
}

/* A timer may have expired just before it was deleted, and no flag can tell when the thread has
 * made the rt_sigreturn call that ends the handler. It has if it sleeps, or has run for long. */
static void await_handler(uint32_t id, uint64_t deadline)
{
    clockid_t clock = kernel_thread_clock(id, CPU_TIME_CLOCK);
    uint64_t first = kernel_time(clock), time = first;
    while (time && time - first < HANDLER_CPU_TIME && !is_asleep(id) && pause_before(deadline))
        time = kernel_time(clock);
}

void thread_timers_disarm(void)
{
    uint64_t deadline = kernel_time(CLOCK_MONOTONIC) + DISARMING_LIMIT;
    while (sample_buffer_is_busy() && pause_before(deadline))
        continue;
    for (size_t i = 0; i < table_size; i++)
        if (table[i])
            thread_timer_delete(table[i]);
    for (size_t i = 0; i < table_size; i++) {
        uint32_t id = table[i] && table[i] != self ? table[i]->id : 0;
        if (id)
            await_handler(id, deadline);
    }
}

/* The handler of the timers' signal, which is also glibc's. It takes a sample: it copies the
 * interrupted thread's registers and the top of its stack to the buffer. The handler uses no
 * thread-local storage, which Go's runtime may have replaced. */

enum {
    /* After so many samples without a free slot, mmrec is taken for dead. */
    MOST_LOST_IN_A_ROW = 5000,
    RESTORER_FLAG = 0x04000000, /* SA_RESTORER */
};

static struct kernel_action replaced;

void timer_signal_entry(int number, siginfo_t *signal, void *context);
void timer_signal_return(void);
void take_sample(struct thread_timer *thread, const ucontext_t *context);
void forward_signal(int number, siginfo_t *signal, void *context);

/* The program's alternate stack may have room for the kernel's frame and no more, so the entry
 * moves to the stack below the `struct thread_timer` that the timer's value points to. The return
 * from the signal restores every register. */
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
static size_t copy_stack(const struct thread_timer *thread, uint64_t pointer, void *copy,
                         size_t room)
{
    size_t depth = thread->stack_top - pointer, size = depth < room ? depth : room;
    struct iovec local = {copy, size}, remote = {(void *)pointer, size};
    long copied = KERNEL(process_vm_readv, thread->id, &local, 1, &remote, 1, 0);
    if (copied == -EPERM || copied == -ENOSYS)
        sample_buffer_note_gap(GAP_NO_STACK_COPY);
    return copied < 0 ? 0 : (size_t)copied;
}

static void write_sample(struct timer_buffer *buffer, struct thread_timer *thread,
                         const mcontext_t *machine)
{
    struct timer_record *record = sample_buffer_claim(RECORD_SAMPLE, thread->id);
    if (!record) {
        buffer->lost_samples++;
        if (++thread->lost_in_a_row == MOST_LOST_IN_A_ROW) {
            sample_buffer_note_gap(GAP_NOT_READ);
            thread_timer_delete(thread);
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
    sample_buffer_publish(record);
}

__attribute__((used)) void take_sample(struct thread_timer *thread, const ucontext_t *context)
{
    if (!sample_buffer_enter())
        return;
    struct timer_buffer *buffer = sample_buffer_get();
    if (buffer ? buffer->is_stopped : sample_buffer_has_failed())
        thread_timer_delete(thread);
    else if (buffer)
        write_sample(buffer, thread, &context->uc_mcontext);
    sample_buffer_leave();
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

bool thread_timers_install_handler(void)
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

void thread_timers_swap_action(const struct kernel_action *action, struct kernel_action *old)
{
    struct kernel_action previous = replaced;
    if (action)
        replaced = *action;
    if (old)
        *old = previous;
}
