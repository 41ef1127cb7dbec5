/* Keeps the table of threads, which takes no lock, and arms and deletes their timers. */
#include "recorder/timers/thread_timers.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "recorder/timers/raw_calls.h"
#include "recorder/timers/sample_buffer.h"

enum {
    MOST_THREADS = 16384,
    GUARD_SIZE = BUFFER_ALIGNMENT,
    /* The program's own SA_ONSTACK handlers run on it too, if the program has set no stack. */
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
static struct thread *_Atomic table[MOST_THREADS];
static atomic_size_t table_size;

static _Thread_local struct thread *self __attribute__((tls_model("initial-exec")));
static pthread_key_t ending_key;
static bool has_ending_key;
static size_t signal_frame_size;

static void *signal_stack_of(struct thread *thread)
{
    return (char *)(thread + 1) - HANDLER_STACK_SIZE - SIGNAL_STACK_SIZE;
}

static struct thread *map_thread(void)
{
    size_t size = GUARD_SIZE + SIGNAL_STACK_SIZE + HANDLER_STACK_SIZE;
    char *memory = kernel_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
    if (!memory)
        return NULL;
    KERNEL(mprotect, memory, GUARD_SIZE, PROT_NONE);
    struct thread *thread = (struct thread *)(memory + size) - 1;
    thread->timer = -1;
    return thread;
}

static void release_index(size_t index)
{
    in_use[index / 64] &= ~(UINT64_C(1) << index % 64);
}

static struct thread *occupy(size_t index)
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

struct thread *thread_allocate(void)
{
    for (size_t word = 0; has_ending_key && word < MOST_THREADS / 64; word++)
        for (uint64_t free; (free = ~in_use[word]);) {
            uint64_t lowest = free & -free;
            if (!(atomic_fetch_or(&in_use[word], lowest) & lowest))
                return occupy(word * 64 + (size_t)__builtin_ctzll(free));
        }
    return NULL;
}

void thread_release(struct thread *thread)
{
    thread->id = 0;
    release_index(thread->index);
}

static void create_timer(struct thread *thread)
{
    struct sigevent event = {.sigev_value.sival_ptr = thread,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)thread->id};
    int timer = -1;
    if (kernel_limit(RLIMIT_SIGPENDING) < LOWEST_SIGNAL_LIMIT ||
        KERNEL(timer_create, kernel_thread_clock(0, USER_TIME_CLOCK), &event, &timer) != 0)
        channel_note_gap(GAP_NO_TIMER);
    else
        thread->timer = timer;
}

void thread_delete_timer(struct thread *thread)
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

void thread_pause(void)
{
    set_timer(0, 0);
}

/* A first expiry anywhere in the period gives a thread its share of samples, however short it is.
 */
static void arm_timer(void)
{
    uint64_t random = kernel_time(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15) >> 24;
    set_timer(1 + random % channel_period(), channel_period());
}

bool thread_resume(void)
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
        channel_note_gap(GAP_SMALL_SIGNAL_STACK);
        return false;
    }
    arm_timer();
    return stack.ss_size < ROOMY_SIGNAL_STACK;
}

void thread_hide_signal_stack(stack_t *stack)
{
    if (self && stack->ss_sp == signal_stack_of(self))
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}

static void send_time(enum timer_record_kind kind, uint32_t id, bool is_caller)
{
    struct timer_record *record = channel_claim(kind, id);
    if (!record)
        return;
    record->cpu_time = kernel_time(kernel_thread_clock(id, CPU_TIME_CLOCK));
    if (is_caller)
        KERNEL(prctl, PR_GET_NAME, record->name);
    channel_publish(record);
}

void thread_begin(struct thread *thread, const void *stack_top)
{
    self = thread;
    thread->id = (uint32_t)KERNEL(gettid);
    thread->stack_top = (uintptr_t)stack_top;
    thread->lost_in_a_row = 0;
    pthread_setspecific(ending_key, thread);
    if (thread->id != channel_process())
        send_time(RECORD_THREAD_START, thread->id, true);
    create_timer(thread);
    thread_resume();
}

static void end_thread(void *value)
{
    struct thread *thread = value;
    if (!channel_enter())
        return;
    thread_delete_timer(thread);
    send_time(RECORD_THREAD_END, thread->id, true);
    stack_t stack = {0};
    KERNEL(sigaltstack, NULL, &stack);
    self = NULL;
    if (stack.ss_sp != signal_stack_of(thread) ||
        KERNEL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        thread_release(thread);
    channel_leave();
}

void threads_initialize(void)
{
    has_ending_key = pthread_key_create(&ending_key, end_thread) == 0;
    signal_frame_size = getauxval(AT_MINSIGSTKSZ);
#ifdef __x86_64__
    if (!signal_frame_size || signal_frame_size > LARGEST_X86_FRAME)
        signal_frame_size = LARGEST_X86_FRAME;
#endif
}

void threads_fork(void)
{
    for (size_t i = 0; i < table_size; i++) {
        struct thread *thread = table[i];
        if (!thread || !(in_use[i / 64] >> i % 64 & 1))
            continue;
        thread->timer = -1; /* a child inherits none */
        if (thread != self)
            thread_release(thread);
    }
    struct thread *thread = self ? self : thread_allocate();
    if (thread)
        thread_begin(thread, self ? (void *)self->stack_top : NULL);
}

static uint64_t from_timeval(struct timeval time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_usec * 1000;
}

void threads_send_times(void)
{
    for (size_t i = 0; i < table_size; i++) {
        uint32_t id = table[i] ? table[i]->id : 0;
        if (id)
            send_time(RECORD_THREAD_TIME, id, table[i] == self);
    }
    struct timer_record *record = channel_claim(RECORD_USAGE, channel_process());
    if (!record)
        return;
    struct rusage usage;
    usage.ru_utime = usage.ru_stime = (struct timeval){0};
    KERNEL(getrusage, RUSAGE_SELF, &usage);
    record->user_time = from_timeval(usage.ru_utime);
    record->system_time = from_timeval(usage.ru_stime);
    channel_publish(record);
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

void threads_disarm(void)
{
    uint64_t deadline = kernel_time(CLOCK_MONOTONIC) + DISARMING_LIMIT;
    while (channel_is_busy() && pause_before(deadline))
        continue;
    for (size_t i = 0; i < table_size; i++)
        if (table[i])
            thread_delete_timer(table[i]);
    for (size_t i = 0; i < table_size; i++) {
        uint32_t id = table[i] && table[i] != self ? table[i]->id : 0;
        if (id)
            await_handler(id, deadline);
    }
}
