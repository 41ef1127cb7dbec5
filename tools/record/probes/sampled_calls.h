/* Follows calls from one sample of a thread to the next. Two samples show the same call if the
 * function, its caller and its place on the stack are the same, and so for all calls around it. A
 * loop of short calls can look like that too; a probe then shows that they are hot. */
#ifndef TOOLS_RECORD_PROBES_SAMPLED_CALLS_H
#define TOOLS_RECORD_PROBES_SAMPLED_CALLS_H

#include "tools/record/base/stack_feed.h"

struct followed_call {
    struct feed_frame frame;
    uint64_t first, last; /* the times of its samples */
    uint64_t samples;

    /* The user's; zero in a new call. */
    struct probed_module *module;
    uint64_t address;
    bool is_located, is_offered;
};

/* Brings a thread's array of struct followed_call, the outermost first, up to a sample. */
void sampled_calls_update(GArray *calls, const struct feed_item *sample);

bool followed_call_is_long(const struct followed_call *call);

#endif
