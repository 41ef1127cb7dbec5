/* Reads profiles of take_steps(), checks every event's name, argument and order, and prints each
 * thread's id and number of steps. Python is too slow for millions of events. */
#include "decoder/input/inputs.h"

#include "scenario.h"

struct progress {
    long steps;
    bool is_after_inner;
    struct event inner;
    uint64_t last_end;
};

static void check_event(struct profile *profile, const struct event *event, struct progress *thread)
{
    const char *label = names_text(&profile->catalog->labels, event->label);
    REQUIRE(event->type == EVENT_INTERVAL && event->start <= event->end);
    REQUIRE(strcmp(label, "inner") == 0 || strcmp(label, "step") == 0);
    if (event->is_unfinished)
        return;
    REQUIRE(event->start >= thread->last_end);
    REQUIRE(thread->is_after_inner == (label[0] == 's'));
    if (thread->is_after_inner) {
        struct arguments arguments = profile_arguments(profile, event);
        REQUIRE(arguments.count == 1 && number(arguments.first) == thread->steps);
        /* AMD's TSC goes in steps of 10 ns, so two readings in a row may be equal. */
        REQUIRE(event->start <= thread->inner.start && thread->inner.end <= event->end);
        REQUIRE(event->start < event->end);
        thread->last_end = event->end;
        thread->steps++;
    }
    thread->inner = *event;
    thread->is_after_inner = !thread->is_after_inner;
}

static bool check_profile(void *context, struct profile *profile, GError **error)
{
    (void)context;
    (void)error;
    struct progress threads[64] = {0};
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);) {
        REQUIRE(profile->threads->len <= G_N_ELEMENTS(threads));
        for (size_t i = 0; i < batch.count; i++)
            check_event(profile, &batch.events[i], &threads[batch.events[i].thread]);
    }
    REQUIRE(profile->lost == 0 && profile->warnings->len == profile->is_incomplete);
    for (uint32_t i = 0; i < profile->threads->len; i++)
        printf("%u %ld\n", profile_thread(profile, i)->id, threads[i].steps);
    return !profile->error;
}

int main(int count, char **arguments)
{
    struct inputs inputs;
    inputs_init(&inputs);
    REQUIRE(count == 2 && inputs_add(&inputs, arguments[1], NULL));
    REQUIRE(inputs_visit(&inputs, check_profile, NULL, NULL));
    inputs_finish(&inputs);
    return 0;
}
