#include "tools/record/probes/sampled_calls.h"

#include <string.h>

#include "tools/record/base/nanoseconds.h"

enum {
    FEWEST_SAMPLES = 5,
    SHORTEST_TIME = 8 * MMREC_MILLISECOND
};

void sampled_calls_update(GArray *calls, const struct feed_item *sample)
{
    if (!sample->frame_count)
        return;
    guint depth = 0;
    /* A cut stack says nothing of the calls around it. */
    while (!sample->is_whole && depth < calls->len &&
           g_array_index(calls, struct followed_call, depth).frame.place > sample->frames[0].place)
        depth++;
    for (size_t i = 0; i < sample->frame_count; i++, depth++) {
        const struct feed_frame *frame = &sample->frames[i];
        if (depth == calls->len || memcmp(&g_array_index(calls, struct followed_call, depth).frame,
                                          frame, sizeof *frame) != 0)
            g_array_append_vals(g_array_set_size(calls, depth),
                                &(struct followed_call){*frame, .first = sample->time}, 1);
        struct followed_call *call = &g_array_index(calls, struct followed_call, depth);
        call->last = sample->time;
        call->samples++;
    }
    g_array_set_size(calls, depth);
}

bool followed_call_is_long(const struct followed_call *call)
{
    return call->samples >= FEWEST_SAMPLES && call->last - call->first >= SHORTEST_TIME;
}
