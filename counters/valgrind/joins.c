/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread's id lies in a word that the kernel zeroes when the thread ends. A join looks at the
 * word, and waits on it only if it is not zero yet, which is a race. So the word of a thread that
 * ends early is left as it is until someone waits on it, and every join waits exactly once.
 *
 * A detached thread is never waited for, and a program may poll. Words are therefore also zeroed
 * when there are many, and after so many instructions or pauses.
 *
 * Starting a thread costs more if all earlier ones have ended. So a new thread lets its parent go
 * on until that waits for something, or has done a good deal more. */
#include "counters/valgrind/joins.h"

#include <errno.h>
#include <linux/futex.h>

#include "counters/valgrind/loaded_object.h"
#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/threads.h"

enum {
    MOST_HELD = 64,
    LONGEST_HOLD = 1 << 30, /* instructions of all threads */
    MOST_PAUSES = 10,
    LONGEST_LEAD = 1 << 20, /* instructions of a parent */
    MOST_LATER_THREADS = 32,
};

static struct joinable_thread {
    Addr word;    /* its own, or 0 */
    Addr awaited; /* another thread's, during a wait on it */
    bool is_in_call;
    ThreadId parent;    /* until it has had its lead */
    ULong parent_start; /* its count at the clone */
    ULong number;
} threads[EXACT_MOST_THREADS + 1];

/* The words of ended threads that have not been zeroed yet, oldest first. */
static struct held {
    Addr word;
    Int id;
    ULong progress;
    ULong pauses;
} held[MOST_HELD];
static UInt held_count;

static Addr word_of_clone;
static Addr try_join; /* pthread_tryjoin_np, which looks at the word and never waits */
static ULong pauses;
static ULong created;

static bool holds_id(Addr word, Int id)
{
    return guest_can_write(word, sizeof id) && *(const Int *)word == id;
}

static void drop(UInt index)
{
    held_count--;
    VG_(memmove)(&held[index], &held[index + 1], (held_count - index) * sizeof *held);
}

static void release(UInt index)
{
    if (holds_id(held[index].word, held[index].id))
        *(Int *)held[index].word = 0;
    drop(index);
}

void joins_create_thread(ThreadId parent, ThreadId child)
{
    threads[child] =
        (struct joinable_thread){.word = word_of_clone,
                                 .parent = parent,
                                 .parent_start = record_ring_memory->instructions[parent],
                                 .number = ++created};
}

/* Another thread gets to see its parent in a system call only if that call may block. */
static void let_parent_lead(ThreadId id)
{
    struct joinable_thread *thread = &threads[id];
    while (thread->parent && !threads[thread->parent].is_in_call && !VG_(is_exiting)(id) &&
           record_ring_memory->instructions[thread->parent] - thread->parent_start < LONGEST_LEAD &&
           created - thread->number < MOST_LATER_THREADS)
        VG_(vg_yield)();
    thread->parent = VG_INVALID_THREADID;
}

/* A thread ends in the library that also has pthread_tryjoin_np. */
static void find_try_join(ThreadId thread)
{
    static bool has_searched;
    if (has_searched)
        return;
    has_searched = true;
    try_join = loaded_object_find_symbol(VG_(get_IP)(thread), "pthread_tryjoin_np");
    if (try_join)
        VG_(discard_translations)(try_join, 1, "exact.joins");
}

static void end_thread(ThreadId thread)
{
    Addr word = threads[thread].word;
    threads[thread].word = 0;
    for (SizeT i = 0; i < LENGTH_OF(threads); i++)
        if (threads[i].awaited == word)
            return;
    if (!holds_id(word, VG_(gettid)()))
        return;
    if (held_count == MOST_HELD)
        release(0);
    find_try_join(thread);
    KERNEL(set_tid_address, 0);
    held[held_count++] = (struct held){word, VG_(gettid)(), threads_progress(), pauses};
}

static void start_wait(ThreadId thread, Addr word)
{
    for (UInt i = 0; i < held_count; i++) {
        if (held[i].word == word) {
            release(i);
            threads[thread].awaited = word;
            return;
        }
    }
    for (SizeT i = 0; i < LENGTH_OF(threads); i++)
        if (threads[i].word == word)
            threads[thread].awaited = word;
}

void joins_before_call(ThreadId thread, UInt number, const UWord *arguments)
{
    Int operation = (Int)arguments[1] & FUTEX_CMD_MASK;
    threads[thread].is_in_call = true;
    if (number == SYS_clone)
        word_of_clone = arguments[0] & VKI_CLONE_CHILD_CLEARTID ? arguments[3] : 0;
    else if (number == SYS_set_tid_address)
        threads[thread].word = 0;
    else if (number == SYS_exit && threads[thread].word)
        end_thread(thread);
    else if (number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET))
        start_wait(thread, arguments[0]);
    else if (number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_select ||
             number == SYS_pselect6 || number == SYS_poll || number == SYS_sched_yield)
        pauses++;
}

void joins_after_call(ThreadId thread, UInt number, SysRes result)
{
    /* "It was zero already" and "it became zero" take different paths through libc. */
    if (threads[thread].awaited && sr_isError(result) && sr_Err(result) == EAGAIN)
        guest_set_register(thread, REGISTER(RAX), 0);
    threads[thread].awaited = 0;
    /* A thread that has ended stays in SYS_exit for good. */
    threads[thread].is_in_call = number == SYS_exit;
    /* glibc calls set_robust_list early in each thread, and that is a safe place to yield. */
    if (number == SYS_set_robust_list)
        let_parent_lead(thread);
}

bool joins_is_polled_at(Addr address)
{
    return try_join && address == try_join;
}

void joins_show_ends(void)
{
    while (held_count)
        release(0);
}

void joins_expire(void)
{
    while (held_count && (threads_progress() - held[0].progress > LONGEST_HOLD ||
                          pauses - held[0].pauses > MOST_PAUSES))
        release(0);
}

void joins_forget(Addr start, SizeT length)
{
    for (UInt i = held_count; i--;)
        if (held[i].word - start < length)
            drop(i);
}

void joins_forget_parent(void)
{
    joins_show_ends();
    VG_(memset)(threads, 0, sizeof threads);
}
