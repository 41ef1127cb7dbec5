/* A child of vfork shares its parent's memory, and so is counted as a thread of its parent until it
 * runs a program. */
#include "counters/translator/system/threads.h"

#include <linux/sched.h>
#include <time.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/code/critical_sections.h"
#include "counters/translator/code/stubs.h"
#include "counters/translator/counting/scopes.h"
#include "counters/translator/counting/stacks.h"
#include "counters/translator/counting/transfers.h"
#include "counters/translator/pins/joins.h"
#include "counters/translator/pins/random.h"
#include "counters/translator/system/memory_calls.h"
#include "counters/translator/system/perf_events.h"
#include "counters/translator/system/signals.h"
#include "counters/translator/system/stops.h"

enum {
    DISPATCHER_STACK_SIZE = 48 << 10
};

/* What a thread has outside the shared memory. */
struct thread_memory {
    struct process process; /* for a child of vfork */
    _Alignas(64) uint8_t stack[DISPATCHER_STACK_SIZE];
    uint8_t signal_stack[SIGNAL_STACK_SIZE];
};

static uint32_t thread_count;
static unsigned running_count; /* in the process itself */

static struct thread_memory *find_memory(const struct thread *thread)
{
    return (struct thread_memory *)(void *)(thread->stack -
                                            offsetof(struct thread_memory, signal_stack));
}

/* `stack` is that of the thread that has forked, or NULL. */
static struct thread *take_thread(struct process *process, uint8_t *stack)
{
    struct thread *thread = newest_thread;
    while (thread && thread->is_alive)
        thread = thread->older;
    if (!thread) {
        thread = link_take_memory(sizeof *thread);
        thread->stack =
            stack ? stack
                  : ((struct thread_memory *)memory_take_sparse(sizeof(struct thread_memory)))
                        ->signal_stack;
        thread->number = ++thread_count;
        thread->older = newest_thread;
        newest_thread = thread;
    }
    *thread = (struct thread){
        .shared = {thread->shared.root, thread->shared.root, 0},
        .limit = thread->limit,
        .stack = thread->stack,
        .process = process,
        .number = thread->number,
        .older = thread->older,
        .is_alive = true,
    };
    return thread;
}

/* On the thread itself, with the lock. */
static void begin_counting(struct thread *thread, bool is_hidden)
{
    thread->id = (int)kernel_call(SYS_gettid);
    const struct exact_event event = {thread->number, (uint32_t)thread->id, 0, (uint64_t)thread};
    thread_make_current(thread);
    signals_use_own_stack(thread);
    link_put(EXACT_THREAD_START, &event, sizeof event, NULL, 0);
    contexts_open_ledger(thread);
    frames_init(thread, is_hidden);
    if (!is_hidden)
        transfers_reach_entry(thread);
}

static void end_counting(struct thread *thread)
{
    if (!thread->ledger)
        return;
    for (struct exact_frame *frame = thread->shared.top; frame > thread->shared.root; frame--)
        frame->guest &= ~EXACT_FRAME_INTERVAL; /* mmrec marks them as unfinished */
    frames_unwind(thread, thread->shared.root);
    frames_report(thread, EXACT_THREAD_END, 0, 0, NULL);
    perf_events_end_thread(thread);
    contexts_close_ledger(thread);
}

/* The child may have left a translation, its frames or a call to mmrec half done. */
static void recover_from_child(struct thread *dead)
{
    link_abandon("had a child of vfork that was killed while it changed the exact counter's state, "
                 "and ran on unrecorded");
    regions_retire(0, UINT64_MAX);
    dead->ledger = NULL;
}

struct thread *threads_create_first(bool has_interpreter)
{
    lock_on_takeover = recover_from_child;
    struct thread *thread = take_thread(thread_current()->process, NULL);
    running_count = 1;
    begin_counting(thread, has_interpreter);
    return thread;
}

/* Goes on after the system call, whose end is in rcx. It is called with the lock. */
static _Noreturn void run_child(struct thread *thread, bool is_hidden)
{
    const uint64_t address = thread->registers[RCX];
    begin_counting(thread, is_hidden);
    if (thread->callers)
        stacks_restore(thread, thread->callers);
    if (thread->starts_without_handlers)
        signals_clear_handlers(thread->process);
    signal_mask_set(thread->start_mask);
    signals_go_on(
        thread,
        thread->callers ? transfers_resume(thread, address) : transfers_start(thread, address), 0);
    lock_release();
    stub_resume();
}

static void start_thread(struct thread *thread)
{
    thread_make_current(thread);
    joins_await_start(thread);
    stops_unsettle(thread);
    lock_take();
    run_child(thread, false);
}

struct request {
    const struct system_call *call;
    uint64_t flags;
    uint64_t stack; /* or 0 for the parent's */
    uint64_t join_word;
    uint64_t mask;
};

static bool read_request(struct request *request)
{
    const uint64_t *arguments = request->call->arguments;
    const uint64_t pthread_flags = CLONE_THREAD | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    struct clone_args given = {.flags = (uint32_t)arguments[0],
                               .stack = arguments[1],
                               .parent_tid = arguments[2],
                               .child_tid = arguments[3]};
    if (request->call->number == SYS_clone3) {
        if (!arguments[0] || arguments[1] < CLONE_ARGS_SIZE_VER0 ||
            !guest_read(&given, arguments[0], CLONE_ARGS_SIZE_VER0))
            return false;
    } else if (request->call->number != SYS_clone) {
        given = (struct clone_args){
            .flags = request->call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0};
    }
    request->flags = given.flags;
    request->stack = given.stack ? given.stack + given.stack_size : 0;
    if (settings & EXACT_PIN_JOINS && (given.flags & pthread_flags) == pthread_flags &&
        given.parent_tid == given.child_tid)
        request->join_word = given.child_tid;
    return true;
}

static void inherit(struct thread *child, struct thread *parent, const struct request *request)
{
    const struct block *block = parent->block;
    memcpy(child->registers, parent->registers, sizeof child->registers);
    child->flags = child->registers[R11] = parent->flags;
    child->registers[RAX] = 0;
    child->registers[RCX] = block_address(block) + block->size;
    if (request->stack)
        child->registers[RSP] = request->stack;
    else
        child->callers = stacks_park(parent);
    if ((request->flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
        child->signal_stack = parent->signal_stack;
    if (!(request->flags & CLONE_VM))
        child->rseq_area = parent->rseq_area;
    parent->children++;
    child->start_mask = request->mask;
    child->starts_without_handlers = request->flags & CLONE_CLEAR_SIGHAND;
    child->random_state = random_draw(parent);
    child->join_word = request->join_word;
}

static long share_memory(struct thread *parent, const struct request *request)
{
    const bool is_thread = request->flags & CLONE_THREAD;
    lock_take();
    struct thread *child = take_thread(parent->process, NULL);
    inherit(child, parent, request);
    stops_settle(child);
    if (!is_thread) {
        child->process = &find_memory(child)->process;
        *child->process = *parent->process;
        child->process->is_vforked = true;
        child->process->is_stopping = false;
        child->process->id = 0;
        child->process->parent_id =
            request->flags & CLONE_PARENT ? 0 : (int)kernel_call(SYS_getpid);
    }
    const bool waits = child->has_waiting_parent = !is_thread && request->flags & CLONE_VFORK;
    running_count += is_thread;
    if (is_thread)
        link_note_input(EXACT_INPUT_THREADS, false);
    lock_release();
    joins_hold(parent, child);
    const long result = thread_clone(request->call, child, start_thread);
    if (result > 0 && !is_thread)
        find_memory(child)->process.id = (int)result;
    if (result > 0 && !waits)
        return result;
    lock_take();
    running_count -= is_thread;
    end_counting(child);
    if (child->exec_arguments)
        kernel_call(SYS_munmap, child->exec_arguments, child->exec_arguments_size);
    child->is_alive = false;
    lock_release();
    return result;
}

/* What a forked child needs, where it still is once the child has its own shared memory. */
static struct {
    struct thread thread;
    int descriptors[2]; /* its channel and its memory */
    uint64_t flags;
    bool is_hidden;
} forking;

static void start_forked(struct thread *copy)
{
    struct process *process = copy->process;
    thread_make_current(copy);
    if (!(forking.flags & CLONE_FILES))
        kernel_call(SYS_close, process->channel);
    process->channel = link_hide_descriptor(forking.descriptors[0]);
    process->is_vforked = false;
    process->parent_id = 0;
    process->is_stopping = false;
    link_open_memory(forking.descriptors[1]);
    link_tell(EXACT_FORKED, (uint64_t)kernel_call(SYS_getpid), NULL);
    contexts_forget_ledgers();
    scopes_forget_labels();
    perf_events_forget_threads();
    joins_forget_threads();
    memory_calls_forget_threads();
    critical_sections_forget_threads();
    thread_count = 0;
    running_count = 1;

    struct thread *thread = take_thread(process, copy->stack);
    copy->number = thread->number;
    copy->is_alive = true;
    *thread = *copy;
    run_child(thread, forking.is_hidden);
}

static long copy_memory(struct thread *parent, const struct request *request)
{
    lock_take();
    if (!link_ask(EXACT_CALL_FORK, forking.descriptors, COUNT_OF(forking.descriptors)))
        link_tell(EXACT_INCOMPLETE, 0,
                  "forked a child that was not counted, for lack of file descriptors");
    forking.thread = (struct thread){.process = parent->process, .stack = parent->stack};
    forking.flags = request->flags;
    forking.is_hidden = parent->shared.root->context->is_hidden;
    inherit(&forking.thread, parent, request);
    const long result = thread_clone(request->call, &forking.thread, start_forked);
    for (size_t i = 0; i < COUNT_OF(forking.descriptors); i++)
        if (result < 0 || !(request->flags & CLONE_FILES))
            kernel_call(SYS_close, forking.descriptors[i]);
    lock_release();
    return result;
}

long threads_clone(struct thread *thread, const struct system_call *call)
{
    struct request request = {.call = call};
    if (!read_request(&request))
        return kernel_forward(call); /* for the kernel's error */
    if (!signals_hold(thread, &request.mask))
        return KERNEL_RESTART;
    long result;
    do
        result = request.flags & CLONE_VM ? share_memory(thread, &request)
                                          : copy_memory(thread, &request);
    while (result == -EAGAIN && joins_make_room());
    signal_mask_set(request.mask);
    return result;
}

void threads_await_vforks(void)
{
    enum {
        MOST_MILLISECONDS = 2000
    };
    const struct thread *thread = newest_thread;
    for (int waited = 0; thread && waited < MOST_MILLISECONDS;) {
        if (!thread->is_alive || !thread->has_waiting_parent) {
            thread = thread->older;
            continue;
        }
        lock_release();
        kernel_call(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
        lock_take();
        waited++;
        thread = newest_thread;
    }
}

long threads_exit(struct thread *thread, const struct system_call *call)
{
    const uint64_t status = call->arguments[0] & 0xFF;
    uint64_t mask;
    if (!signals_hold(thread, &mask))
        return KERNEL_RESTART;
    if (thread->has_waiting_parent)
        kernel_forward_now(call);
    lock_take();
    frames_report_name(thread);
    if (!thread->process->is_vforked && (call->number == SYS_exit_group || !--running_count)) {
        /* After the last thread's exit, some that have ended may still linger. */
        stops_begin(thread);
        link_tell(EXACT_EXIT, status, NULL);
        if (call->number == SYS_exit_group)
            kernel_forward_now(call);
        kernel_call(SYS_exit_group, status);
    }
    end_counting(thread);
    lock_release();
    joins_linger(thread);
    thread_vanish(status, &thread->is_alive);
}
