/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Swaps counts as threads take turns, and pairs beginnings with ends.
 *
 * A function has ended once the stack pointer is above where its return address was. That holds
 * for a return, a tail call's return, longjmp and an exception alike. */
#include "counters/valgrind/threads.h"

#include <stdatomic.h>

#include "counters/valgrind/record_ring.h"

#define NO_WATCH (~(Addr)0)

enum {
    NAME_SIZE = 16
};

struct open_interval {
    ULong serial;
    Addr stack; /* on entry to a function; 0 for a scope */
    UInt label;
    UInt function_depth; /* of the innermost function, up to this frame; 0 if there is none */
    bool is_on_signal_stack;
};

static struct counted_thread {
    struct open_interval *frames;
    UInt depth;
    UInt capacity;
    bool has_reported;
    Addr lookup_stack; /* 0 outside a lookup */
    ULong lookup_start;
} threads[EXACT_MOST_THREADS + 1];

struct running running;

static ULong last_serial;
static ULong progress; /* up to when the running thread resumed */
static ULong resumed_at;
static bool has_reached_entry;
static bool switches_stacks;
static char first_name[NAME_SIZE];

/* The innermost function among the outermost depth frames, or NULL. */
static const struct open_interval *find_function(const struct counted_thread *thread, UInt depth)
{
    UInt found = depth ? thread->frames[depth - 1].function_depth : 0;
    return found ? &thread->frames[found - 1] : NULL;
}

static void set_watch(const struct counted_thread *thread)
{
    const struct open_interval *function = find_function(thread, thread->depth);
    /* A jump off the signal stack may go down as well as up. */
    running.watch = !function ? NO_WATCH : function->is_on_signal_stack ? 0 : function->stack;
}

void threads_start(ThreadId thread)
{
    if (!*first_name)
        KERNEL(prctl, VKI_PR_GET_NAME, (UWord)first_name);
    threads[thread].depth = 0;
    threads[thread].has_reported = false;
    threads_keep_lookup(thread);
    record_ring_memory->instructions[thread] = 0;
    record_ring_put(EXACT_THREAD_START, thread, 0, (ULong)VG_(gettid)());
}

void threads_end(ThreadId thread)
{
    record_ring_put(EXACT_THREAD_END, thread, 0, record_ring_memory->instructions[thread]);
}

void threads_resume(ThreadId thread)
{
    running.thread = thread;
    running.instructions = resumed_at = record_ring_memory->instructions[thread];
    set_watch(&threads[thread]);
}

void threads_pause(ThreadId thread, ULong blocks)
{
    (void)blocks;
    progress = threads_progress();
    resumed_at = running.instructions;
    atomic_store_explicit(&record_ring_memory->instructions[thread], running.instructions,
                          memory_order_relaxed);
}

void threads_forget_parent(ThreadId thread)
{
    threads_start(thread);
    threads_resume(thread);
    if (has_reached_entry)
        record_ring_put(EXACT_ENTRY, thread, 0, 0);
}

void threads_reach_entry(void)
{
    if (has_reached_entry)
        return;
    has_reached_entry = true;
    resumed_at = running.instructions;
    record_ring_put(EXACT_ENTRY, running.thread, 0, running.instructions);
}

ULong threads_progress(void)
{
    return has_reached_entry ? progress + running.instructions - resumed_at : 0;
}

/* A thread that was given a name before its first event keeps it in the profile. */
static void report_system_name(void)
{
    char name[NAME_SIZE] = "";
    KERNEL(prctl, VKI_PR_GET_NAME, (UWord)name);
    if (VG_(strcmp)(name, first_name) != 0) {
        record_ring_put_field(name, VG_(strlen)(name));
        record_ring_put(EXACT_THREAD_NAME, running.thread, 0, running.instructions);
    }
}

void threads_begin_lookup(Addr stack)
{
    threads[running.thread].lookup_stack = stack;
    threads[running.thread].lookup_start = running.instructions;
}

void threads_keep_lookup(ThreadId thread)
{
    threads[thread].lookup_stack = 0;
}

void threads_end_lookup(Addr stack)
{
    if (threads[running.thread].lookup_stack == stack)
        running.instructions = threads[running.thread].lookup_start;
    threads_keep_lookup(running.thread);
}

void threads_report(enum exact_type type, UInt label)
{
    threads_keep_lookup(running.thread); /* no count may fall below one that mmrec has seen */
    record_ring_put(type, running.thread, label, running.instructions);
    if (UNLIKELY(!threads[running.thread].has_reported) && type != EXACT_THREAD_NAME)
        report_system_name();
    threads[running.thread].has_reported = true;
}

static bool is_on_signal_stack(Addr stack)
{
    return stack - VG_(thread_get_altstack_min)(running.thread) <
           VG_(thread_get_altstack_size)(running.thread);
}

static ULong push(struct counted_thread *thread, UInt label, Addr stack)
{
    if (thread->depth == thread->capacity) {
        thread->capacity = 2 * thread->capacity + 16;
        thread->frames = VG_(realloc)("exact.frames", thread->frames,
                                      thread->capacity * sizeof(struct open_interval));
    }
    UInt outer = thread->depth ? thread->frames[thread->depth - 1].function_depth : 0;
    thread->frames[thread->depth] = (struct open_interval){
        .serial = ++last_serial,
        .stack = stack,
        .label = label,
        .function_depth = stack ? thread->depth + 1 : outer,
        .is_on_signal_stack = stack && is_on_signal_stack(stack),
    };
    thread->depth++;
    threads_report(stack ? EXACT_FUNCTION : EXACT_SCOPE, label);
    set_watch(thread);
    return last_serial;
}

/* Ends a frame, and cuts short whatever is still open inside it. */
static void end(struct counted_thread *thread, const struct open_interval *frame)
{
    while (&thread->frames[--thread->depth] != frame)
        threads_report(EXACT_CUT, 0);
    threads_report(EXACT_END, 0);
    set_watch(thread);
}

ULong threads_begin_scope(UInt label)
{
    return push(&threads[running.thread], label, 0);
}

void threads_end_scope(ULong serial)
{
    struct counted_thread *thread = &threads[running.thread];
    UInt depth = thread->depth;
    while (depth && thread->frames[depth - 1].serial > serial)
        depth--;
    if (depth && thread->frames[depth - 1].serial == serial)
        end(thread, &thread->frames[depth - 1]);
}

/* Functions that tail-call each other share a return address. Each nests in its caller, but only
 * until the chain comes back to it, or the stack would grow without end. */
static const struct open_interval *find_in_tail_calls(const struct counted_thread *thread,
                                                      UInt label, Addr stack)
{
    const struct open_interval *frame = find_function(thread, thread->depth);
    for (; frame && frame->stack == stack; frame = find_function(thread, frame->function_depth - 1))
        if (frame->label == label)
            return frame;
    return NULL;
}

static void report_switch(void)
{
    static Int reported_by;
    if (reported_by != VG_(getpid)())
        record_ring_put(EXACT_STACK_SWITCH, running.thread, 0, running.instructions);
    reported_by = VG_(getpid)();
}

void threads_enter_function(UWord label, Addr stack)
{
    struct counted_thread *thread = &threads[running.thread];
    if (label == EXACT_MOVES_STACKS && find_function(thread, thread->depth))
        report_switch();
    if (label == EXACT_SWITCHES_STACKS || label == EXACT_MOVES_STACKS) {
        switches_stacks = true;
        return;
    }
    const struct open_interval *earlier = find_in_tail_calls(thread, (UInt)label, stack);
    if (earlier && earlier == find_function(thread, thread->depth))
        return; /* a loop that starts at the first instruction */
    while (earlier && thread->frames + thread->depth > earlier)
        end(thread, find_function(thread, thread->depth));
    push(thread, (UInt)label, stack);
}

/* For a function that was left by other means than a return. A coroutine may come back to it. */
static void check_for_switch(const struct open_interval *function, Addr stack)
{
    if (switches_stacks || VG_(am_find_nsegment)(stack) != VG_(am_find_nsegment)(function->stack))
        report_switch();
}

void threads_leave_functions(Addr stack)
{
    struct counted_thread *thread = &threads[running.thread];
    bool is_in_handler = is_on_signal_stack(stack);
    for (const struct open_interval *function; (function = find_function(thread, thread->depth));) {
        bool is_same_stack = function->is_on_signal_stack == is_in_handler;
        if (is_same_stack ? stack <= function->stack : is_in_handler)
            return;
        if (is_same_stack && stack != function->stack + sizeof(Addr))
            check_for_switch(function, stack);
        end(thread, function);
    }
}
