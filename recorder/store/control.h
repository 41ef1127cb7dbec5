/* How a profile's recording threads talk to its flusher, which is a thread of their own process or
 * one of mmrec's. The control block lies in the side file, in the unused end of the header's last
 * page. It means nothing once the process has ended, so it is not part of the stored format. */
#ifndef MMREC_STORE_CONTROL_H
#define MMREC_STORE_CONTROL_H

#include "recorder/os/system.h"
#include "recorder/store/side.h"

#define MMREC_POLL_INTERVAL MMREC_MILLISECOND
/* After this long without an answer, a thread does mmrec's work itself: mmrec may be stopped. */
#define MMREC_STALL_TIME (1000 * MMREC_MILLISECOND)
/* How long a trigger's snapshot goes on after the interval. */
#define MMREC_AFTERMATH (20 * MMREC_MILLISECOND)

enum mmrec_order {
    MMREC_ORDER_NONE,
    MMREC_ORDER_START,
    MMREC_ORDER_EXTEND, /* the side file: for a thread by the operand, for mmrec up to it */
    MMREC_ORDER_FLUSH,
    MMREC_ORDER_CLOSE,  /* complete the profile at the time in the operand, and end */
    MMREC_ORDER_RETIRE, /* end, and leave the work to the recording threads */
};

/* A flight recorder's requests for snapshots are numbered. The flusher takes one at a time. */
struct mmrec_snapshot_state {
    _Atomic uint32_t asked;
    _Atomic uint32_t copied;   /* the ring, which may now be overwritten */
    _Atomic uint32_t answered; /* with `result`: the snapshot's number, or a negative errno */
    _Atomic int32_t result;
    _Atomic uint64_t refused; /* triggers that the limits passed over */
    _Atomic bool is_trigger;
    _Atomic bool is_urgent; /* it is to be taken without MMREC_AFTERMATH, or has been */
};

struct mmrec_control {
    /* The flusher's thread id, or 0. For mmrec this is a robust futex, so that the kernel clears
     * the id if mmrec is killed. */
    _Atomic uint32_t flusher;
    _Atomic uint32_t bell;
    _Atomic uint32_t order;
    _Atomic int32_t result;
    _Atomic uint64_t operand;
    _Atomic int32_t busy_processor; /* where the latest buffer was filled */
    _Atomic bool is_asleep;
    _Atomic bool is_stalled;      /* set after MMREC_STALL_TIME, until mmrec's next round */
    _Atomic bool has_offers;      /* buffers that mmrec has yet to look for */
    _Atomic bool is_near_reserve; /* so the budget's detail ends early */

    _Atomic uint32_t stopped_streams; /* a bit for each stream that gets no more extents */
    _Atomic int32_t error;            /* the first that cost events */
    _Atomic uint64_t size_limit;      /* of the profile */
    _Atomic uint64_t reserve;         /* of free space on the disk */
    struct mmrec_snapshot_state snapshots;
};

/* What the side file starts with. */
struct mmrec_side_start {
    struct mmrec_side_header header;
    struct mmrec_control control;
};

/* For the recording threads */

static inline bool mmrec_control_has_flusher(const struct mmrec_control *control)
{
    return control->flusher & 0x3FFFFFFF; /* FUTEX_TID_MASK */
}

void mmrec_control_ring(struct mmrec_control *control);

/* One thread at a time may give an order. Returns false if an earlier one is still there. */
bool mmrec_control_post(struct mmrec_control *control, enum mmrec_order order, uint64_t operand);

enum mmrec_reply {
    MMREC_REPLY_DONE,    /* see `result` */
    MMREC_REPLY_GONE,    /* there is no flusher any more, and the order is withdrawn */
    MMREC_REPLY_UNTAKEN, /* within `patience`; the order still stands */
    MMREC_REPLY_TIMEOUT, /* the flusher is still at it after a minute */
};

enum mmrec_reply mmrec_control_await(struct mmrec_control *control, uint64_t patience);

/* Takes an order back, unless the flusher has taken it. */
bool mmrec_control_withdraw(struct mmrec_control *control);

/* For the flusher */

/* Zero it before the first round. */
struct mmrec_pace {
    uint32_t bell;
    unsigned polls_left;
    uint64_t last_move;
    uint64_t snapshot_due; /* or 0 */
};

/* Starts a round, and returns the order to carry out in it. */
enum mmrec_order mmrec_control_take_order(struct mmrec_control *control, struct mmrec_pace *pace);
void mmrec_control_report(struct mmrec_control *control, int result);

/* Whether a request for a snapshot has yet to be answered. */
static inline bool mmrec_control_wants_snapshot(const struct mmrec_control *control)
{
    return control->snapshots.asked != control->snapshots.answered;
}

/* The number of the request to serve now, or 0. `at_once` takes one that is not due yet. */
uint32_t mmrec_control_take_snapshot(struct mmrec_control *control, struct mmrec_pace *pace,
                                     bool at_once);
void mmrec_control_answer_snapshot(struct mmrec_control *control, uint32_t ticket, int result);

/* Call it before writing buffers, to keep off the processor of the thread that fills them. */
void mmrec_control_step_aside(const struct mmrec_control *control, struct mmrec_pace *pace);

/* Ends a round. While buffers keep coming the flusher polls, which spares recording threads a
 * system call for each. True means that it may now sleep on `bell`, unless it finds a buffer in one
 * more look: a thread looks at `is_asleep` after it has handed one over. */
bool mmrec_control_doze(struct mmrec_control *control, struct mmrec_pace *pace, bool has_worked);

#endif
