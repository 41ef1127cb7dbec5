/* Thins a timeline out. The walk goes backward, so a run grows at its start. */
#include "analyzers/folding.h"

struct kept_point {
    uint64_t time;
    bool exists;
};

void folding_init(struct folding *folding, uint64_t threshold, run_writer *write_run, void *context)
{
    *folding = (struct folding){
        .threshold = threshold,
        .write_run = write_run,
        .context = context,
        .runs = g_array_new(false, true, sizeof(struct run)),
        .kept_points = g_array_new(false, true, sizeof(struct kept_point)),
    };
}

void folding_finish(struct folding *folding)
{
    g_array_unref(folding->runs);
    g_array_unref(folding->kept_points);
}

static struct run *run_of(struct folding *folding, uint32_t thread)
{
    if (thread >= folding->runs->len)
        g_array_set_size(folding->runs, thread + 1);
    return &g_array_index(folding->runs, struct run, thread);
}

static void end_run(const struct folding *folding, struct run *run)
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
    struct run *run = run_of(folding, event->thread);
    if (!is_short(folding, frame)) {
        end_run(folding, run);
        return true;
    }
    folding->intervals++;
    if (!is_short(folding, frame_parent(frame))) {
        if (event->end > run->start || run->start - event->end >= folding->threshold)
            end_run(folding, run);
        if (run->count == 0)
            *run = (struct run){.thread = event->thread, .end = event->end};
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

bool folding_keeps_point(struct folding *folding, const struct event *event)
{
    if (event->label >= folding->kept_points->len)
        g_array_set_size(folding->kept_points, event->label + 1);
    struct kept_point *kept = &g_array_index(folding->kept_points, struct kept_point, event->label);
    const uint64_t distance = MAX(kept->time, event->start) - MIN(kept->time, event->start);
    if (kept->exists && distance < folding->threshold) {
        folding->points++;
        return false;
    }
    *kept = (struct kept_point){event->start, true};
    return true;
}

void folding_end_profile(struct folding *folding)
{
    for (uint32_t thread = 0; thread < folding->runs->len; thread++)
        end_run(folding, run_of(folding, thread));
    g_array_set_size(folding->runs, 0);
    g_array_set_size(folding->kept_points, 0);
}
