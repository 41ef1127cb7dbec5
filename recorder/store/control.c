#include "recorder/store/control.h"

#include "counters/clock.h"
#include "recorder/os/backoff.h"

#define MOVE_INTERVAL (20 * MMREC_MILLISECOND)
#define LIVENESS_INTERVAL (50 * MMREC_MILLISECOND)
#define ORDER_TIMEOUT (60000 * MMREC_MILLISECOND)

enum {
    TAKEN = 1 << 8, /* added to an order */
    IDLE_POLLS = 4,
};

void mmrec_control_ring(struct mmrec_control *control)
{
    control->bell++;
    mmrec_system_wake(&control->bell, 1);
}

bool mmrec_control_post(struct mmrec_control *control, enum mmrec_order order, uint64_t operand)
{
    if (control->order != MMREC_ORDER_NONE)
        return false;
    control->operand = operand;
    control->order = order;
    mmrec_control_ring(control);
    return true;
}

enum mmrec_reply mmrec_control_await(struct mmrec_control *control, uint64_t patience)
{
    for (uint64_t waited = 0;;) {
        /* In this order, since a flusher reports before it leaves. */
        bool has_flusher = mmrec_control_has_flusher(control);
        uint32_t order = control->order;
        mmrec_system_note_acquire();
        if (order == MMREC_ORDER_NONE)
            return MMREC_REPLY_DONE;
        if (!has_flusher) {
            control->order = MMREC_ORDER_NONE;
            return MMREC_REPLY_GONE;
        }
        if (waited >= ORDER_TIMEOUT)
            return MMREC_REPLY_TIMEOUT;
        if (waited >= patience && !(order & TAKEN))
            return MMREC_REPLY_UNTAKEN;
        waited += mmrec_wait_counted(&control->order, order, LIVENESS_INTERVAL);
    }
}

bool mmrec_control_withdraw(struct mmrec_control *control)
{
    uint32_t order = control->order & ~(uint32_t)TAKEN;
    return order && atomic_compare_exchange_strong(&control->order, &order, MMREC_ORDER_NONE);
}

enum mmrec_order mmrec_control_take_order(struct mmrec_control *control, struct mmrec_pace *pace)
{
    pace->bell = control->bell;
    if (control->is_stalled)
        control->is_stalled = false;
    uint32_t order = control->order;
    bool is_taken = order && atomic_compare_exchange_strong(&control->order, &order, order | TAKEN);
    return is_taken ? (enum mmrec_order)order : MMREC_ORDER_NONE;
}

void mmrec_control_report(struct mmrec_control *control, int result)
{
    control->result = result;
    control->order = MMREC_ORDER_NONE;
    mmrec_system_wake(&control->order, 1);
}

/* In a virtual machine, Linux takes a halted processor for a preempted one. It then wakes the
 * flusher beside the thread that records, whose time it would take although a processor is idle. */
void mmrec_control_step_aside(const struct mmrec_control *control, struct mmrec_pace *pace)
{
    uint64_t now = mmrec_monotonic_now();
    if (control->busy_processor == mmrec_system_processor() &&
        now - pace->last_move > MOVE_INTERVAL) {
        pace->last_move = now;
        mmrec_system_change_processor();
    }
}

bool mmrec_control_doze(struct mmrec_control *control, struct mmrec_pace *pace, bool has_worked)
{
    pace->polls_left = has_worked ? IDLE_POLLS : pace->polls_left - (pace->polls_left > 0);
    /* A needless store would have the kernel write an idle program's side file again and again. */
    if (control->is_asleep != !pace->polls_left)
        control->is_asleep = !pace->polls_left;
    return !pace->polls_left;
}

uint32_t mmrec_control_take_snapshot(struct mmrec_control *control, struct mmrec_pace *pace,
                                     bool at_once)
{
    if (!mmrec_control_wants_snapshot(control))
        return 0;
    uint64_t now = mmrec_monotonic_now();
    if (!pace->snapshot_due)
        pace->snapshot_due = now + MMREC_AFTERMATH;
    if (!at_once && !control->snapshots.is_urgent && now < pace->snapshot_due)
        return 0;
    pace->snapshot_due = 0;
    control->snapshots.is_urgent = true;
    return control->snapshots.asked;
}

void mmrec_control_answer_snapshot(struct mmrec_control *control, uint32_t ticket, int result)
{
    control->snapshots.result = result;
    control->snapshots.copied = ticket;
    control->snapshots.answered = ticket;
}
