/* Records as a query-based compiler does: to a profile of its own, with its own kinds, and under
 * ids that get their text only at the end.
 *
 *     ./queries && mmprof summarize queries.mm_profdata
 */
#include <mmrec.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST = 12
};

static struct mmrec_profiler *profiler;
static mmrec_string query_kind;

/* The query's number serves as a virtual string id, so no text is made while it runs. */
static unsigned long fibonacci(unsigned number)
{
    uint64_t start = mmrec_profiler_now(profiler);
    unsigned long result = number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2);
    struct mmrec_event event = {query_kind, number, MMREC_THIS_THREAD};
    mmrec_record_interval(profiler, &event, start, MMREC_NOW);
    return result;
}

static void name_queries(void)
{
    mmrec_string label = mmrec_string_create(profiler, "fibonacci");
    for (mmrec_string id = 0; id <= DEEPEST; id++) {
        char digits[16];
        snprintf(digits, sizeof digits, "%u", (unsigned)id);
        mmrec_string argument = mmrec_string_create(profiler, digits);
        mmrec_string_map(profiler, &id, 1,
                         mmrec_string_with_arguments(profiler, label, &argument, 1));
    }
}

int main(void)
{
    char message[256];
    struct mmrec_options options = {
        .size = sizeof options,
        .flags = MMREC_REPLACE,
        .error = message,
        .error_size = sizeof message,
    };
    if (mmrec_profiler_open(&profiler, "queries.mm_profdata", &options) != 0) {
        fprintf(stderr, "%s\n", message);
        return EXIT_FAILURE;
    }
    query_kind = mmrec_string_create(profiler, "Query");
    printf("%lu\n", fibonacci(DEEPEST));
    name_queries();

    int error = mmrec_profiler_close(profiler);
    if (error)
        fprintf(stderr, "cannot write the profile: %s\n", strerror(-error));
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
