/* Prints an input's samples and waits as libmmprof gives them. Usage: stack_walker INPUT WEIGHING
 * [no-inline], where WEIGHING is a number of enum mmprof_weighing. */
#include <inttypes.h>
#include <mmprof.h>
#include <stdlib.h>

static int print_event(const struct mmprof_event *event, void *context)
{
    (void)context;
    printf("%s%s%s %" PRIu64 "-%" PRIu64 " costs %" PRIu64 " in %" PRIu32 ":",
           event->untimed ? "untimed " : "", event->wait ? "waiting " : "",
           event->type == MMPROF_EVENT_SAMPLE ? "sample" : "interval", event->start, event->end,
           event->self, event->samples);
    for (const struct mmprof_frame *const *frame = event->frames; *frame; frame++) {
        printf(" %s%s", (*frame)->inlined ? "inlined " : "", (*frame)->function);
        if ((*frame)->file)
            printf("@%s:%s:%" PRIu32, (*frame)->module, (*frame)->file, (*frame)->line);
    }
    printf("\n");
    return 0;
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    struct mmprof_inputs *inputs = mmprof_inputs_create();
    const struct mmprof_walk_options options = {.size = sizeof options, .stacks = true};
    const enum mmprof_weighing weighing = (enum mmprof_weighing)strtol(words[2], NULL, 10);
    const bool failed = mmprof_inputs_add(inputs, words[1]) ||
                        (count > 3 && mmprof_inputs_hide_inlined(inputs)) ||
                        mmprof_inputs_choose_costs(inputs, NULL, weighing) ||
                        mmprof_walk(inputs, &options, print_event, NULL);
    if (failed) {
        printf("%s\n", mmprof_inputs_error(inputs));
    } else {
        const struct mmprof_status *status = mmprof_inputs_status(inputs);
        printf("%" PRIu64 " samples by %s, %" PRIu64 " cut, margin %" PRIu64 "\n", status->samples,
               status->sampler ? status->sampler : "none", status->cut_samples, status->margin);
    }
    mmprof_inputs_destroy(inputs);
    return failed;
}
