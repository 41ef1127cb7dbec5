/* Uses libmmprof to print the three costliest labels of some profiles, and then the slowest single
 * call of the first of them, with its arguments.
 *
 *     cc slowest.c $(pkg-config --cflags --libs mmprof) -o slowest && ./slowest mmrec.data */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <mmprof.h>

struct search {
    const char *label;
    uint64_t duration;
};

static int print_if_slowest(const struct mmprof_event *event, void *context)
{
    const struct search *search = context;
    if (event->type != MMPROF_EVENT_INTERVAL || event->end - event->start != search->duration ||
        strcmp(event->label, search->label) != 0)
        return 0;
    printf("The slowest %s took %" PRIu64 " on thread %" PRIu32, event->label, search->duration,
           event->thread_id);
    for (const char *const *argument = event->arguments; *argument; argument++)
        printf(", %s", *argument);
    printf("\n");
    return 1; /* Ends the walk. */
}

static int print_report(struct mmprof_inputs *inputs)
{
    struct mmprof_summary_options options = {.size = sizeof options, .top = 3};
    struct mmprof_summary *summary;
    int result = mmprof_summary_create(inputs, &options, &summary);
    if (result < 0)
        return result;

    const char *warning;
    for (size_t i = 0; (warning = mmprof_inputs_warning(inputs, i)); i++)
        fprintf(stderr, "warning: %s\n", warning);
    const struct mmprof_item *item;
    for (size_t i = 0; (item = mmprof_summary_item(summary, i)); i++)
        printf("%s: %" PRIu64 " %s\n", item->label, item->self, mmprof_inputs_status(inputs)->unit);

    item = mmprof_summary_item(summary, 0);
    if (item) {
        struct mmprof_walk_options walk = {.size = sizeof walk, .arguments = true};
        struct search search = {item->label, item->max};
        result = mmprof_walk(inputs, &walk, print_if_slowest, &search);
    }
    mmprof_summary_destroy(summary);
    return result;
}

int main(int argc, char **argv)
{
    struct mmprof_inputs *inputs = mmprof_inputs_create();
    int result = 0;
    for (int i = 1; i < argc && result == 0; i++)
        result = mmprof_inputs_add(inputs, argv[i]);
    if (result == 0)
        result = print_report(inputs);
    if (result < 0)
        fprintf(stderr, "slowest: %s\n", mmprof_inputs_error(inputs));
    mmprof_inputs_destroy(inputs);
    return result < 0;
}
