/* A frame ends
 *
 *   - at its exit, which also cuts off the frames above it: those of a suspended coroutine;
 *   - after a tail call, with the probed callee or at the return address, as it would have without
 *     that optimisation. If neither has a probe it ends at the jump, which is an inferred end;
 *   - if it never returns, at the first hit whose stack pointer shows that it is gone;
 *   - with its thread. */
#include "bpf/calls/call_stack.h"

#include "bpf/calls/call_text.h"
#include "recorder/format/format.h"

enum {
    LONGEST_LAG = 100 * 1000, /* between the outermost calls, in the profile's unit */
    ROOM_FOR_SCOPES = 8,      /* the clock runs at least at this fraction of its speed */
};

enum frame_state {
    FRAME_RUNNING,
    FRAME_JUMPED, /* at the thread's latest site */
    FRAME_AWAITS_CALLEE,
    FRAME_AWAITS_RETURN
};

struct paired_frame {
    struct matched_call *call;
    const struct probe *probe;
    char *text; /* or NULL for the probe's label */
    uint64_t start;
    enum frame_state state;
    /* Of its tail call. */
    uint64_t jump_target, jump_time, return_address;
    bool is_watched; /* the return address had its probe in time */
};

void call_stack_init(struct call_stack *stack, uint32_t thread, const struct call_output *output)
{
    *stack =
        (struct call_stack){output, thread, g_array_new(FALSE, FALSE, sizeof(struct paired_frame)),
                            .waits = g_array_new(FALSE, FALSE, sizeof(struct paired_event))};
}

static void emit(const struct call_stack *stack, struct paired_event event)
{
    event.thread = stack->thread;
    event.name = event.name ? event.name : event.text;
    event.lag = stack->real - stack->now;
    stack->output->setup->take_event(stack->output->context, &event);
}

/* The clock */

/* The clock never quite stands still, or neighbours would seem to nest; and the events of scopes
 * need room to stay in order. A probe that is preempted after it has read the clock comes after
 * that wait, so `real` may be past. */
static void advance(struct call_stack *stack, uint64_t real)
{
    const uint64_t passed = MAX(real, stack->real) - stack->real;
    const uint64_t kept =
        MAX(stack->output->reports_clocks ? passed / ROOM_FOR_SCOPES : 0, passed > 0);
    const uint64_t paid = MIN(passed - kept, stack->owed);
    stack->real += passed;
    stack->now += passed - paid;
    stack->owed -= paid;
}

static void report_clock(const struct call_stack *stack)
{
    if (stack->output->reports_clocks)
        emit(stack, (struct paired_event){PAIRED_CLOCK, .start = stack->now, .end = stack->real});
}

static void catch_up(struct call_stack *stack)
{
    if (stack->now == stack->real)
        return;
    emit(stack, (struct paired_event){PAIRED_OVERHEAD, MM_KIND_OVERHEAD, MM_FRAME_OVERHEAD,
                                      .start = stack->now, .end = stack->real});
    stack->now = stack->real;
}

/* The frames */

static struct paired_frame *frame_at(const struct call_stack *stack, guint depth)
{
    return depth ? &g_array_index(stack->frames, struct paired_frame, depth - 1) : NULL;
}

static struct paired_frame *top_frame(const struct call_stack *stack)
{
    return frame_at(stack, stack->frames->len);
}

static const char *kind_of(const struct probe *probe)
{
    return probe->type == PROBE_MARKER ? "Marker" : MM_KIND_FUNCTION;
}

/* Ends the top frame, and those that tail-called it. */
static void close_top(struct call_stack *stack, uint64_t end, bool is_inferred, char **results)
{
    struct paired_frame *frame = top_frame(stack);
    do {
        const struct probe *probe = frame->probe;
        const char *text = frame->text ? frame->text : probe->label;
        g_autofree char *longer = probe->results || probe->label_result
                                      ? call_text_add_results(probe, text, results)
                                      : NULL;
        is_inferred |= frame->call->spans_loss;
        emit(stack,
             (struct paired_event){PAIRED_INTERVAL, kind_of(probe), longer ? longer : text,
                                   .start = frame->start, end, is_inferred, .name = probe->label});
        g_free(frame->text);
        g_rc_box_release(frame->call);
        g_array_set_size(stack->frames, stack->frames->len - 1);
    } while ((frame = top_frame(stack)) && frame->state == FRAME_AWAITS_CALLEE);
}

/* A tail callee may have returned before its return address had a probe, and any function after its
 * own probe was removed. */
static bool may_have_returned(const struct paired_frame *frame)
{
    return (frame->state == FRAME_AWAITS_RETURN && !frame->is_watched) || frame->probe->hot_from;
}

/* Ends the top frame, whose own end was not seen. */
static void cut_top(struct call_stack *stack, bool is_inferred)
{
    const bool is_unsure = may_have_returned(top_frame(stack));
    close_top(stack, is_unsure ? stack->before : stack->now, is_inferred || is_unsure, NULL);
    if (!is_unsure)
        stack->before = stack->now;
}

static bool enters_function(const struct matched_hit *matched)
{
    return matched->match.opened && matched->site->probe->type == PROBE_FUNCTION;
}

static bool is_tail_callee(const struct paired_frame *frame, const struct matched_hit *matched)
{
    return enters_function(matched) && matched->hit.roles & ROLE_ENTRY &&
           matched->site->probe->address == frame->jump_target &&
           matched->match.key.place == frame->call->key.place;
}

static void emit_wait(const struct call_stack *stack, struct paired_event wait)
{
    emit(stack, (struct paired_event){PAIRED_BEGIN, wait.kind, wait.text, .start = wait.start,
                                      .end = wait.start});
    emit(stack, wait);
}

static void settle_jump(struct call_stack *stack, const struct matched_hit *next)
{
    struct paired_frame *frame = top_frame(stack);
    if (!frame || frame->state != FRAME_JUMPED)
        return;
    if (is_tail_callee(frame, next))
        frame->state = FRAME_AWAITS_CALLEE;
    else if (frame->return_address)
        frame->state = FRAME_AWAITS_RETURN;
    else
        close_top(stack, frame->jump_time, true, NULL);
    for (guint i = 0; i < stack->waits->len; i++)
        emit_wait(stack, g_array_index(stack->waits, struct paired_event, i));
    g_array_set_size(stack->waits, 0);
}

/* Whether a hit's stack pointer is above a frame. A call puts its return address where that of a
 * frame at the same place was, and so does a tail callee. */
static bool is_above(const struct matched_hit *matched, const struct paired_frame *frame)
{
    const struct probe *probe = matched->site->probe;
    const bool takes_its_place =
        (enters_function(matched) && !frame->is_watched) || matched->hit.roles & ROLE_CATCH;
    return !frame->probe->pair &&
           frame->call->key.place <
               (probe->pair ? matched->hit.stack_pointer : matched->match.key.place) +
                   takes_its_place;
}

static bool is_out_of_sight(const struct paired_frame *frame, const struct matched_hit *matched)
{
    return frame->probe->hot_from && matched->hit.time > frame->probe->hot_from;
}

static bool outlasts_hits_above(const struct paired_frame *frame)
{
    return frame->state != FRAME_AWAITS_RETURN && frame->call->fate == FATE_RETURNS;
}

bool call_stack_is_in_doubt(const struct call_stack *stack, const struct matched_hit *matched)
{
    for (guint depth = matched->site ? stack->frames->len : 0; depth; depth--) {
        const struct paired_frame *frame = frame_at(stack, depth);
        if (!is_above(matched, frame) ||
            (frame->state == FRAME_RUNNING && outlasts_hits_above(frame)))
            return false;
        if (frame->call->fate == FATE_OPEN)
            return true;
    }
    return false;
}

static void leave(struct call_stack *stack, const struct matched_hit *matched)
{
    const struct match *match = &matched->match;
    for (guint depth = stack->frames->len; depth; depth--) {
        struct paired_frame *frame = frame_at(stack, depth);
        if (frame->state != FRAME_RUNNING ||
            memcmp(&frame->call->key, &match->key, sizeof match->key) != 0)
            continue;
        while (stack->frames->len > depth)
            cut_top(stack, true);
        if (!match->jump_target) {
            close_top(stack, stack->now, false, matched->results);
            return;
        }
        frame->state = FRAME_JUMPED;
        frame->jump_target = match->jump_target;
        frame->jump_time = stack->now;
        frame->return_address = matched->hit.return_address;
        frame->is_watched = frame->return_address && matched->hit.roles & ROLE_WATCHED;
        return;
    }
}

static void take_return(struct call_stack *stack, const struct matched_hit *matched)
{
    for (const struct paired_frame *frame; (frame = top_frame(stack)) &&
                                           frame->state == FRAME_AWAITS_RETURN &&
                                           frame->call->key.place == matched->match.key.place &&
                                           frame->return_address == matched->hit.return_address;) {
        close_top(stack, stack->now, !frame->is_watched, matched->results);
        stack->before = stack->now;
    }
}

/* Ends the calls that began before their probes, and the frames inside them. */
static void close_under_way(struct call_stack *stack, const GArray *calls, bool is_inferred)
{
    for (guint i = calls ? calls->len : 0; i--;) {
        const struct sampled_call *call = &g_array_index(calls, struct sampled_call, i);
        const struct paired_frame *frame;
        while ((frame = top_frame(stack)) && frame->call->key.place < call->place)
            cut_top(stack, is_inferred);
        const uint64_t start = MIN(MAX(call->start, frame ? frame->start : 0), stack->now);
        emit(stack, (struct paired_event){PAIRED_ESTIMATE, MM_KIND_FUNCTION, call->probe->label,
                                          .start = start, .end = stack->now});
        stack->before = stack->now;
    }
}

static void take_site(struct call_stack *stack, struct matched_hit *matched)
{
    const struct probe *probe = matched->site->probe;
    settle_jump(stack, matched);
    for (const struct paired_frame *frame;
         (frame = top_frame(stack)) &&
         (is_above(matched, frame) || is_out_of_sight(frame, matched)) &&
         !outlasts_hits_above(frame);)
        cut_top(stack, true);
    if (matched->hit.roles & ROLE_RETURN)
        take_return(stack, matched);
    if (matched->match.opened && matched->hit.roles & ROLE_ENTRY) {
        const struct paired_frame frame = {g_steal_pointer(&matched->match.opened), probe,
                                           g_steal_pointer(&matched->text), .start = stack->now};
        g_array_append_val(stack->frames, frame);
        emit(stack, (struct paired_event){
                        PAIRED_BEGIN, kind_of(probe), frame.text ? frame.text : probe->label,
                        .start = stack->now, .end = stack->now,
                        .is_labelled_at_end = probe->label_result, .name = probe->label});
    } else if (matched->match.opened) {
        emit(stack,
             (struct paired_event){PAIRED_INSTANT, kind_of(probe),
                                   matched->text ? matched->text : probe->label,
                                   .start = stack->now, .end = stack->now, .name = probe->label});
    }
    if (matched->match.closes)
        leave(stack, matched);
    close_under_way(stack, matched->under_way, true);
}

static void take_wait(struct call_stack *stack, const struct hit *hit)
{
    advance(stack, MIN(hit->wait_start, hit->time));
    const uint64_t start = stack->now, length = MAX(hit->time, stack->real) - stack->real;
    stack->real += length;
    if (hit->roles & ROLE_PAUSED)
        return;
    stack->now += length;
    const struct paired_event wait = {PAIRED_INTERVAL, "OffCpu",
                                      hit->roles & ROLE_BLOCKED ? "[blocked]" : "[preempted]",
                                      .start = start, .end = stack->now};
    const struct paired_frame *frame = top_frame(stack);
    if (frame && frame->state == FRAME_JUMPED && !frame->return_address)
        g_array_append_val(stack->waits, wait);
    else
        emit_wait(stack, wait);
}

void call_stack_take(struct call_stack *stack, struct matched_hit *matched)
{
    const struct hit *hit = &matched->hit;
    const uint64_t *costs = stack->output->setup->trap_costs;
    stack->owed += hit->silent_traps * costs[TRAP_EMULATED];
    stack->before = stack->now;
    if (hit->roles & (ROLE_BLOCKED | ROLE_PREEMPTED | ROLE_PAUSED)) {
        take_wait(stack, hit);
    } else if (matched->site) {
        advance(stack, hit->time);
        stack->owed = costs[matched->site->trap];
        take_site(stack, matched);
    }
    report_clock(stack);
    if (!stack->frames->len && !stack->output->reports_clocks &&
        stack->real - stack->now >= LONGEST_LAG)
        catch_up(stack);
}

/* A call that has jumped may turn out to have ended there. */
void call_stack_report_progress(const struct call_stack *stack, uint64_t real)
{
    const struct paired_frame *frame = top_frame(stack);
    if (!frame || may_have_returned(frame) || (frame->state == FRAME_JUMPED && !frame->is_watched))
        return;
    struct call_stack later = *stack;
    advance(&later, real);
    emit(stack, (struct paired_event){PAIRED_PROGRESS, .start = later.now, .end = later.now});
}

void call_stack_finish(struct call_stack *stack, const struct matched_hit *last)
{
    const bool is_inferred = last->hit.roles & (ROLE_KILLED | ROLE_AFTER_LOSS);
    stack->before = stack->now;
    advance(stack, last->hit.time);
    settle_jump(stack, last);
    close_under_way(stack, last->under_way, is_inferred);
    while (stack->frames->len)
        cut_top(stack, is_inferred);
    report_clock(stack);
    catch_up(stack);
    report_clock(stack);
    emit(stack, (struct paired_event){PAIRED_THREAD_END, .text = last->text});
    g_array_unref(stack->frames);
    g_array_unref(stack->waits);
}
