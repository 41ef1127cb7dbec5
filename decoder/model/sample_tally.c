/* Counts the samples that a pass reads. */
#include "decoder/model/sample_tally.h"

#include "decoder/model/model.h"
#include "recorder/format/format.h"

enum {
    STACK_IS_CUT = 1 << 0,
    STACK_IS_NOT_SAMPLED = 1 << 1,
};

/* The open scopes come before MM_FRAME_CUT, so it may be anywhere in a stack. */
static const uint8_t *mark_new_stacks(struct profile *profile)
{
    GByteArray *marks = profile->stack_marks;
    for (uint32_t stack = marks->len; stack < profile->stack_entries->len; stack++) {
        uint8_t mark = 0;
        if (stack != NO_STACK) {
            const struct stack_entry *entry = profile_stack_entry(profile, stack);
            const char *function = entry->frame->function;
            mark = marks->data[entry->caller] & STACK_IS_CUT;
            if (strcmp(function, MM_FRAME_CUT) == 0)
                mark |= STACK_IS_CUT;
            if (strcmp(function, MM_FRAME_NOT_SAMPLED) == 0)
                mark |= STACK_IS_NOT_SAMPLED;
        }
        g_byte_array_append(marks, &mark, 1);
    }
    return marks->data;
}

void sample_tally_merge(struct sample_tally *tally, const struct sample_tally *more)
{
    tally->count = sum_or_most(tally->count, more->count);
    tally->cut = sum_or_most(tally->cut, more->cut);
    tally->cost = sum_or_most(tally->cost, more->cost);
    tally->waited = sum_or_most(tally->waited, more->waited);
    tally->not_sampled = sum_or_most(tally->not_sampled, more->not_sampled);
    tally->heaviest = MAX(tally->heaviest, more->heaviest);
    tally->squares += more->squares;
}

void sample_tally_add_batch(struct profile *profile, const struct batch *batch)
{
    const uint8_t *marks = mark_new_stacks(profile);
    struct sample_tally tally = profile->tally;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->type != EVENT_SAMPLE)
            continue;
        const double weight = (double)event->weight;
        const bool is_estimate = event->count && !profile->has_every_event;
        const struct sample_tally own = {
            .count = event->count,
            .cut = marks[event->stack] & STACK_IS_CUT ? event->count : 0,
            .cost = event->weight,
            .waited = event->is_wait ? event->weight : 0,
            .not_sampled = marks[event->stack] & STACK_IS_NOT_SAMPLED ? event->weight : 0,
            .heaviest = event->count ? event->weight / event->count : 0,
            .squares = is_estimate ? weight * weight / event->count : 0,
        };
        sample_tally_merge(&tally, &own);
    }
    profile->tally = tally;
}
