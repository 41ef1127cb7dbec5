/* Finds how much a trace must fold to fit its size limit, by writing it to nowhere. A try
 * ends as soon as it is over the limit, so it costs little more than reading the inputs. */
#include <inttypes.h>

#include "analyzers/costs/command_line.h"
#include "analyzers/timeline/trace.h"

/* Thresholds are round numbers, each about a quarter more than the one before. */
static const unsigned tenths[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
enum {
    STEPS_PER_DECADE = G_N_ELEMENTS(tenths),
    LAST_STEP = 15 * STEPS_PER_DECADE /* past the 48 bits of a time */
};

static uint64_t threshold_at(unsigned step)
{
    uint64_t threshold = tenths[step % STEPS_PER_DECADE];
    for (unsigned decade = 0; decade < step / STEPS_PER_DECADE; decade++)
        threshold *= 10;
    return threshold / 10;
}

/* False if the inputs cannot be read. */
static bool try_size(struct inputs *inputs, const struct trace_plan *plan,
                     const struct writer *real, bool *fits, GError **error)
{
    struct writer writer;
    writer_init(&writer, NULL);
    writer.size_limit = plan->options->max_size;
    if (real->gzip)
        writer_compress(&writer);
    g_autoptr(GError) failure = NULL;
    *fits = writer_finish(&writer, trace_write(inputs, plan, &writer, &failure), &failure);
    return *fits || writer.failure == EFBIG || FAIL(error, failure->code, "%s", failure->message);
}

static bool choose_threshold(struct inputs *inputs, struct trace_plan *plan,
                             const struct writer *writer, GError **error)
{
    bool fits;
    if (!try_size(inputs, plan, writer, &fits, error))
        return false;
    if (fits)
        return true;
    unsigned low = 0;
    unsigned fitting = LAST_STEP + 1;
    while (low < fitting) {
        const unsigned step = (low + fitting) / 2;
        plan->fold_below = threshold_at(step);
        if (!try_size(inputs, plan, writer, &fits, error))
            return false;
        if (fits)
            fitting = step;
        else
            low = step + 1;
    }
    plan->fold_below = threshold_at(fitting);
    return fitting <= LAST_STEP ||
           FAIL(error, EFBIG,
                "the trace is over %" PRIu64 " bytes even with every interval folded; raise the "
                "limit, or choose fewer inputs or threads",
                plan->options->max_size);
}

bool trace_export(const struct trace_format *format, struct inputs *inputs,
                  const struct mmprof_export_options *options, struct writer *writer,
                  GError **error)
{
    struct trace_plan plan = {.format = format, .options = options};
    inputs->is_for_timeline = true;
    writer->size_limit = options->max_size;
    const bool is_written =
        command_line_find(inputs, options->command_line, &plan.command_line, error) &&
        timeline_init(&plan.timeline, inputs, error) &&
        (plan.places = places_assign(inputs, &plan.timeline, error)) &&
        (!options->max_size || choose_threshold(inputs, &plan, writer, error)) &&
        trace_write(inputs, &plan, writer, error);
    g_free(plan.command_line);
    g_clear_pointer(&plan.places, g_array_unref);
    inputs->is_for_timeline = false;
    return is_written;
}
