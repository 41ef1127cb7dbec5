/* Prints what libmmprof tells of an input. Usage: library_user INPUT [EVENT],
 * where EVENT also makes each sample weigh 1. */
#include <inttypes.h>
#include <mmprof.h>

static int print_event(const struct mmprof_event *event, void *context)
{
    (void)context;
    if (event->type != MMPROF_EVENT_SAMPLE)
        return 0;
    printf("sample %s on %" PRIu32 " weighs %" PRIu64 ":", event->label, event->thread_id,
           event->self);
    for (const char *const *frame = event->stack; *frame; frame++)
        printf(" %s", *frame);
    printf("\n");
    return 0;
}

static void print_summary(const struct mmprof_inputs *inputs, const struct mmprof_summary *summary)
{
    const struct mmprof_status *status = mmprof_inputs_status(inputs);
    printf("costs %d, %" PRIu64 " %s at %" PRIu64 "\n", (int)mmprof_summary_costs(summary),
           mmprof_summary_total(summary), status->unit, status->ticks_per_second);
    printf("%" PRIu64 " overwritten, %" PRIu64 " summed, only kept events %d\n",
           status->overwritten, status->summed, status->only_kept_events);
    const struct mmprof_item *item;
    for (size_t i = 0; (item = mmprof_summary_item(summary, i)); i++)
        printf("%s %s %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRIu64 "\n", item->label,
               item->mangled ? item->mangled : "-", item->count, item->samples, (int64_t)item->self,
               item->total);
}

int main(int count, char **words)
{
    struct mmprof_inputs *inputs = mmprof_inputs_create();
    struct mmprof_summary *summary = NULL;
    const struct mmprof_walk_options options = {.size = sizeof options, .stacks = true};
    const bool is_read =
        count > 1 && mmprof_inputs_add(inputs, words[1]) == 0 &&
        (count == 2 || mmprof_inputs_choose_costs(inputs, words[2], MMPROF_WEIGH_SAMPLES) == 0) &&
        mmprof_summary_create(inputs, NULL, &summary) == 0;
    if (is_read) {
        print_summary(inputs, summary);
        printf("choosing again gives %d\n",
               mmprof_inputs_choose_costs(inputs, NULL, MMPROF_WEIGH_PERIODS));
        printf("the walk gives %d\n", mmprof_walk(inputs, &options, print_event, NULL));
    }
    mmprof_summary_destroy(summary);
    mmprof_inputs_destroy(inputs);
    return !is_read;
}
