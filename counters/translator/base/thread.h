/* A thread's state, which %gs points to. It lies in the memory that mmrec shares. */
#ifndef TRANSLATOR_BASE_THREAD_H
#define TRANSLATOR_BASE_THREAD_H

#include <asm/prctl.h>
#include <signal.h>

#include "counters/translator/base/layout.h"
#include "counters/translator/base/lock.h"
#include "counters/translator/base/memory.h"

/* clang-format off */
enum x86_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, REGISTER_COUNT = 16 };
/* clang-format on */

/* Translated code keeps the top frame in r10 and that frame's slots in r11. Where the program uses
 * one of the two, its value is loaded from `registers`, and stays until the translator needs the
 * register again. These bits say which hold the program's values. */
enum held {
    HELD_R10 = 1,
    HELD_R11 = 2,
    HELD_BOTH = 3,
};

enum {
    SIGNAL_COUNT = 64
};

/* The kernel's struct sigaction. */
struct signal_action {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
};

/* What threads share, but a child of vfork does not. */
struct process {
    int channel; /* to mmrec, or -1 */
    int program; /* a descriptor of its file, or -1 in the launcher */
    bool is_vforked;
    int parent_id;           /* of the process whose memory it shares, or 0 */
    _Atomic int id;          /* as that parent knows it, once the clone has returned; or 0 */
    _Atomic int is_stopping; /* a futex; see system/stops.h */
    struct signal_action actions[SIGNAL_COUNT + 1]; /* the program's */
};

/* A signal that waits until the thread is between two of the program's instructions. */
struct pending_signal {
    siginfo_t info;
    uint64_t mask;         /* that the program had */
    uint64_t handler_mask; /* the same, or that of a call such as sigsuspend */
    uint64_t error, trap, fault_address;
    bool is_forced; /* a fault, which kills where it is blocked or ignored */
    bool is_stop;   /* the translator's own, for system/stops.h */
};

/* Where a signal has interrupted the program. */
struct interruption {
    const struct block *block; /* or NULL between blocks */
    unsigned done;             /* of its instructions */
    uint64_t rounds;           /* of the next, if that is a rep instruction */
    uint64_t address;
    int fatal_signal;
};

struct thread {
    struct exact_thread shared;
    struct exact_frame *limit; /* the last frame that there is room for */
    uint64_t target;           /* of an indirect branch */
    uint64_t spill[2];
    uint32_t exit;       /* an EXIT_ of layout.h */
    uint32_t site;       /* the offset of a tail call's slot */
    uint32_t jump_flags; /* at an indirect branch, as lahf and seto give them */
    volatile uint32_t has_signal;
    struct table *contexts; /* the ledger's */
    const uint8_t *next;    /* where translated code goes on */
    uint8_t *stack; /* the top of the dispatcher's, and the bottom of the signal handler's */
    struct thread *self;
    uint64_t flags;
    uint64_t live[2]; /* r10 and r11 as translated code has them */
    uint64_t registers[REGISTER_COUNT];

    struct process *process;
    struct ledger *ledger;
    const struct block *block;              /* at whose end the thread stands, or NULL */
    const struct critical_section *section; /* whose turn it has, or NULL */
    uint64_t rseq_area;                     /* that it has registered, or 0 */
    uint64_t rseq_descriptor;               /* the last that the dispatcher has found there */
    uint64_t committed_page;                /* of its last critical section */
    unsigned lost_flags;                    /* on its way to the dispatcher; see code/flags.h */
    uint32_t number;
    uint64_t entered_at; /* its count at the program's entry point */
    bool has_told_name;

    struct pending_signal pending;
    struct interruption interruption;
    stack_t signal_stack;         /* the program's */
    const uint64_t *waiting_mask; /* during a call such as sigsuspend */
    /* See base/signal_mask.h. */
    volatile bool takes_faults; /* its mask is known to block neither SIGSEGV nor SIGBUS */
    volatile bool has_unblocked_faults;
    siginfo_t deferred[6]; /* each needed signal, for the process and for the thread */

    struct thread *older;
    int id; /* the kernel's */
    volatile bool is_alive;
    _Atomic bool is_settled; /* see system/stops.h */
    unsigned stop_pauses;
    bool has_waiting_parent;            /* in vfork */
    bool starts_without_handlers;       /* by CLONE_CLEAR_SIGHAND */
    uint64_t start_mask;                /* of signals, for a new thread */
    const struct parked_frame *callers; /* that a new thread inherits, or NULL */
    uint64_t segment_base;              /* of %gs, as the program has set it */
    void *exec_arguments;               /* mapped during an exec */
    size_t exec_arguments_size;

    uint64_t children; /* threads and processes that it has started */
    uint64_t random_state;
    uint64_t clocked_millions; /* of instructions, that have moved the pinned clocks */
    uint64_t join_word;        /* the address that pthread_join waits on, or 0 */
    _Atomic int join_state;
    _Atomic uint32_t gate;       /* rises when it lets its new threads start */
    uint32_t held_count;         /* of those */
    _Atomic int64_t cloned_at;   /* its CPU time when it last made one */
    const struct thread *holder; /* its parent, with that one's gate and CPU clock */
    uint32_t holder_gate;
    int holder_clock;
};

#define CHECK_OFFSET(type, member, offset) \
    _Static_assert(offsetof(struct type, member) == (offset), #offset)
CHECK_OFFSET(thread, shared.top, THREAD_TOP);
CHECK_OFFSET(thread, limit, THREAD_LIMIT);
CHECK_OFFSET(thread, target, THREAD_TARGET);
CHECK_OFFSET(thread, spill, THREAD_SPILL);
CHECK_OFFSET(thread, exit, THREAD_EXIT);
CHECK_OFFSET(thread, site, THREAD_SITE);
CHECK_OFFSET(thread, jump_flags, THREAD_JUMP_FLAGS);
CHECK_OFFSET(thread, has_signal, THREAD_HAS_SIGNAL);
CHECK_OFFSET(thread, contexts, THREAD_CONTEXTS);
CHECK_OFFSET(thread, next, THREAD_NEXT);
CHECK_OFFSET(thread, stack, THREAD_STACK);
CHECK_OFFSET(thread, self, THREAD_SELF);
CHECK_OFFSET(thread, flags, THREAD_FLAGS);
CHECK_OFFSET(thread, live, THREAD_LIVE);
CHECK_OFFSET(thread, registers, THREAD_REGISTERS);
CHECK_OFFSET(exact_frame, slots, FRAME_SLOTS);
CHECK_OFFSET(exact_frame, context, FRAME_CONTEXT);
CHECK_OFFSET(exact_frame, stack, FRAME_STACK);
CHECK_OFFSET(exact_frame, guest, FRAME_GUEST);
CHECK_OFFSET(exact_frame, code, FRAME_CODE);
CHECK_OFFSET(exact_frame, cost, FRAME_COST);
CHECK_OFFSET(exact_frame, total, FRAME_TOTAL);
_Static_assert(sizeof(struct exact_frame) == FRAME_SIZE, "FRAME_SIZE");
CHECK_OFFSET(exact_context, link.next, LINK_NEXT);
CHECK_OFFSET(exact_context, link.owner, LINK_OWNER);
CHECK_OFFSET(exact_context, link.key, LINK_KEY);
CHECK_OFFSET(exact_context, entry, CONTEXT_ENTRY);
CHECK_OFFSET(exact_context, region, CONTEXT_REGION);
CHECK_OFFSET(exact_context, slots, CONTEXT_SLOTS);
CHECK_OFFSET(exact_context, total, CONTEXT_TOTAL);
CHECK_OFFSET(exact_context, cost, CONTEXT_COST);
CHECK_OFFSET(table, buckets, TABLE_BUCKETS);
CHECK_OFFSET(table, mask, TABLE_MASK);

static inline struct thread *thread_current(void)
{
    struct thread *thread;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
    return thread;
}

static inline void thread_make_current(struct thread *thread)
{
    thread->self = thread;
    kernel_call(SYS_arch_prctl, ARCH_SET_GS, thread);
}

/* Makes a clone, clone3, fork or vfork call. The child runs `start` on `child->stack`. */
long thread_clone(const struct system_call *call, struct thread *child,
                  void (*start)(struct thread *child));
/* Clears the flag and ends the calling thread, without a further use of its stack. */
_Noreturn void thread_vanish(uint64_t status, volatile bool *is_alive);

#endif
