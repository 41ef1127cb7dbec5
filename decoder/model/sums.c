#include "decoder/model/sums.h"

static void finish_thread(void *element)
{
    struct thread_sums *thread = element;
    g_array_unref(thread->stacks);
    g_array_unref(thread->buckets);
    g_array_unref(thread->points);
}

struct profile_sums *profile_sums_create(void)
{
    struct profile_sums *sums = g_new(struct profile_sums, 1);
    *sums = (struct profile_sums){g_array_new(false, false, sizeof(struct thread_sums)),
                                  .begin = UINT64_MAX};
    g_array_set_clear_func(sums->threads, finish_thread);
    return sums;
}

void profile_sums_destroy(struct profile_sums *sums)
{
    if (sums)
        g_array_unref(sums->threads);
    g_free(sums);
}

struct thread_sums *profile_sums_add_thread(struct profile_sums *sums, uint32_t thread)
{
    const struct thread_sums added = {
        .thread = thread,
        .stacks = g_array_new(false, false, sizeof(struct stack_sum)),
        .buckets = g_array_new(false, false, sizeof(struct duration_bucket)),
        .points = g_array_new(false, false, sizeof(struct point_sum)),
    };
    return profile_sums_thread(sums, g_array_append_val(sums->threads, added)->len - 1);
}
