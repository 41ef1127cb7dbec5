/* The walk goes backward, so a folded run grows at its start. */
#include "analyzers/timeline/folding.h"

void folding_init(struct folding *folding, uint64_t threshold, run_writer *write_run, void *context)
{
    *folding = (struct folding){
        .threshold = threshold,
        .write_run = write_run,
        .context = context,
        .runs = g_array_new(false, true, sizeof(struct folded_run)),
        .kept_times = g_array_new(false, false, sizeof(uint64_t)),
    };
}

void folding_finish(struct folding *folding)
{
    g_array_unref(folding->runs);
    g_array_unref(folding->kept_times);
    pair_map_clear(&folding->kept_numbers);
}

static struct folded_run *run_of(struct folding *folding, uint32_t thread)
{
    if (thread >= folding->runs->len)
        g_array_set_size(folding->runs, thread + 1);
    return &g_array_index(folding->runs, struct folded_run, thread);
}

static void end_run(const struct folding *folding, struct folded_run *run)
{
    if (run->count && run->end - run->start >= folding->threshold)
        folding->write_run(folding->context, run);
    run->count = 0;
}

static bool is_short(const struct folding *folding, const struct frame *frame)
{
    return frame->depth > 0 && frame_duration(frame) < folding->threshold;
}

bool folding_keeps_interval(struct folding *folding, const struct frame *frame)
{
    const struct event *event = &frame->event;
    struct folded_run *run = run_of(folding, event->thread);
    if (!is_short(folding, frame)) {
        end_run(folding, run);
        return true;
    }
    folding->intervals++;
    if (!is_short(folding, frame_parent(frame))) {
        if (event->end > run->start || run->start - event->end >= folding->threshold)
            end_run(folding, run);
        if (run->count == 0)
            *run = (struct folded_run){.thread = event->thread, .end = event->end};
        run->start = event->start;
        run->cost += frame_duration(frame);
    }
    run->count++;
    return false;
}

void folding_leave(struct folding *folding, const struct frame *frame)
{
    if (!is_short(folding, frame))
        end_run(folding, run_of(folding, frame->event.thread));
}

bool folding_keeps_point(struct folding *folding, const struct event *event, bool is_on_clock)
{
    const uint32_t series = (is_on_clock ? 0 : event->thread) << 1 | (event->type == EVENT_VALUE);
    const uint32_t number = pair_map_find(&folding->kept_numbers, event->label, series);
    if (!number) {
        g_array_append_val(folding->kept_times, event->start);
        pair_map_add(&folding->kept_numbers, event->label, series, folding->kept_times->len);
        return true;
    }
    uint64_t *kept = &g_array_index(folding->kept_times, uint64_t, number - 1);
    if (MAX(*kept, event->start) - MIN(*kept, event->start) < folding->threshold) {
        folding->points++;
        return false;
    }
    *kept = event->start;
    return true;
}

void folding_end_profile(struct folding *folding)
{
    for (uint32_t thread = 0; thread < folding->runs->len; thread++)
        end_run(folding, run_of(folding, thread));
    g_array_set_size(folding->runs, 0);
    g_array_set_size(folding->kept_times, 0);
    pair_map_clear(&folding->kept_numbers);
}
