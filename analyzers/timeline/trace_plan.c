/* Plans a trace before it is written: which process each profile becomes, and how much is folded.
 */
#include <inttypes.h>

#include "analyzers/costs/command_line.h"
#include "analyzers/timeline/trace.h"

/* FIRST_SPARE_PID is above any pid of Linux. */
enum {
    FIRST_SPARE_PID = 1 << 22
};

struct claim {
    uint32_t pid;
    uint64_t start;
    bool is_sampled;
    unsigned number;  /* in the visit */
    unsigned partner; /* the number of the profile that it shares with, or its own */
};

struct claim_survey {
    const struct timeline *timeline;
    GArray *claims;
};

static bool add_claim(void *context, struct profile *profile, GError **error G_GNUC_UNUSED)
{
    const struct claim_survey *survey = context;
    const struct claim claim = {profile->process.id, timeline_offset(survey->timeline, profile),
                                profile->cost_source == COSTS_OF_SAMPLES, survey->claims->len,
                                survey->claims->len};
    g_array_append_val(survey->claims, claim);
    return true;
}

static int compare_starts(const void *left_claim, const void *right_claim)
{
    const struct claim *left = left_claim;
    const struct claim *right = right_claim;
    if (left->pid != right->pid)
        return left->pid < right->pid ? -1 : 1;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return right->is_sampled - left->is_sampled;
}

/* Scopes go with the samples that start last before them, or else with those that start next. */
static void find_partners(GArray *claims)
{
    g_autoptr(GArray) by_start = g_array_copy(claims);
    g_array_sort(by_start, compare_starts);
    struct claim *all = (void *)claims->data;
    for (int samples_lead = 1; samples_lead >= 0; samples_lead--) {
        for (unsigned i = 1; i < by_start->len; i++) {
            struct claim *early = &all[g_array_index(by_start, struct claim, i - 1).number];
            struct claim *late = &all[g_array_index(by_start, struct claim, i).number];
            if (early->pid == late->pid && early->is_sampled == samples_lead &&
                late->is_sampled != samples_lead && early->partner == early->number &&
                late->partner == late->number) {
                early->partner = late->number;
                late->partner = early->number;
            }
        }
    }
}

struct registry {
    GHashTable *repeats; /* by pid: how many have it so far */
    uint32_t next_spare_pid;
};

static struct trace_place register_pid(struct registry *registry, uint32_t pid)
{
    unsigned repeat =
        GPOINTER_TO_UINT(g_hash_table_lookup(registry->repeats, GUINT_TO_POINTER(pid)));
    g_hash_table_insert(registry->repeats, GUINT_TO_POINTER(pid), GUINT_TO_POINTER(repeat + 1));
    while (repeat && g_hash_table_contains(registry->repeats,
                                           GUINT_TO_POINTER(pid = registry->next_spare_pid++)))
        continue;
    return (struct trace_place){.pid = pid, .repeat = repeat};
}

/* An array of struct trace_place, in the order of the visit, which the caller frees; NULL on
 * failure. It is empty if there is only one profile. */
static GArray *places_assign(struct inputs *inputs, const struct timeline *timeline, GError **error)
{
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim));
    if (inputs_have_several_profiles(inputs) &&
        !inputs_visit(inputs, add_claim, &(struct claim_survey){timeline, claims}, error))
        return NULL;
    GArray *places =
        g_array_set_size(g_array_new(false, true, sizeof(struct trace_place)), claims->len);
    if (claims->len)
        find_partners(claims);
    g_autoptr(GHashTable) repeats = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < claims->len; i++) /* No spare pid is a real one. */
        g_hash_table_insert(repeats, GUINT_TO_POINTER(g_array_index(claims, struct claim, i).pid),
                            NULL);
    struct registry registry = {repeats, FIRST_SPARE_PID};
    for (int is_shared = 1; is_shared >= 0; is_shared--) {
        for (unsigned i = 0; i < claims->len; i++) {
            const struct claim *claim = &g_array_index(claims, struct claim, i);
            struct trace_place *place = &g_array_index(places, struct trace_place, i);
            if ((claim->partner != i) != is_shared)
                continue;
            *place = claim->partner < i ? g_array_index(places, struct trace_place, claim->partner)
                                        : register_pid(&registry, claim->pid);
            place->is_shared = is_shared;
            place->is_guest = claim->partner < i;
        }
    }
    return places;
}

/* Finds how much a trace must fold to fit its size limit, by writing it to nowhere. A try
 * ends as soon as it is over the limit, so it costs little more than reading the inputs. */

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
