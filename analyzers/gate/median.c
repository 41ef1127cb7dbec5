#include "analyzers/gate/median.h"

#include "analyzers/compare/spreads.h"
#include "analyzers/text/cost.h"
#include "recorder/format/format.h"

enum {
    NOISE_FACTOR = 3
};

struct median_builder {
    struct program *program;
    const struct program *first; /* of the runs */
    unsigned next;               /* in the costs of `first` */
    uint64_t most_noise;
    bool is_sampled;
    uint64_t samples; /* of the labels so far */
    uint64_t heaviest;
};

static uint64_t noise_of(const struct spread *spread, uint64_t most)
{
    const uint64_t width = spread->high - spread->low;
    most = MIN(most, UINT64_MAX - 1);
    return width > most / NOISE_FACTOR ? most : width * NOISE_FACTOR;
}

/* Two counts of n samples differ by chance, with a deviation of the square root of 2n. */
static uint64_t noise_of_sampling(uint64_t cost, uint64_t samples, uint64_t heaviest)
{
    const double mean = samples ? (double)cost / (double)samples : 0;
    const double variance = 2 * (double)cost * MAX(mean, (double)heaviest);
    return MIN(square_root(NOISE_FACTOR * NOISE_FACTOR * variance), UINT64_MAX - 1);
}

/* mmrec lowers its rate during a run, so a label's few heavy samples may outweigh its many light
 * ones. [kernel] is what the samples leave, so chance moves it as much. */
static uint64_t find_heaviest_sample(const struct run *runs, size_t count)
{
    uint64_t heaviest = 0;
    for (size_t i = 0; i < count; i++)
        if (runs[i].data_quality.sampler)
            heaviest = MAX(heaviest, runs[i].data_quality.samples.heaviest);
    return heaviest;
}

/* Labels come in the order of each program's costs. */
static bool is_function(struct median_builder *builder, const char *label)
{
    const GArray *costs = builder->first->costs;
    const struct cost *cost =
        builder->next < costs->len ? &g_array_index(costs, struct cost, builder->next) : NULL;
    if (!cost || strcmp(cost->label, label) != 0)
        return builder->first->functions && !builder->first->has_intervals;
    builder->next++;
    return cost->is_function;
}

static void add_median(void *context, const struct label_spread *figures)
{
    struct median_builder *builder = context;
    struct cost cost = {.label = figures->label,
                        .count = figures->count.median,
                        .self = figures->self.median,
                        .noise = noise_of(&figures->self, builder->most_noise),
                        .shortfall = figures->self.median - figures->self.min,
                        .is_function = is_function(builder, figures->label)};
    if (builder->is_sampled) {
        const bool is_measured = g_str_has_prefix(cost.label, MM_FRAME_WAIT_PREFIX);
        const uint64_t chance =
            noise_of_sampling(cost.self, cost.count, is_measured ? 0 : builder->heaviest);
        cost.noise = MAX(cost.noise, chance);
        builder->samples += cost.count;
    }
    g_array_append_val(builder->program->costs, cost);
}

const struct run *runs_find_by_rank(const struct run *runs, size_t count, size_t rank)
{
    for (size_t i = 0; i < count; i++) {
        size_t before = 0;
        for (size_t j = 0; j < count; j++)
            before += runs[j].total < runs[i].total || (runs[j].total == runs[i].total && j < i);
        if (before == rank)
            return &runs[i];
    }
    return runs;
}

void median_take(struct run *median, const struct run *runs, size_t count, uint64_t most_noise)
{
    const struct run *middle = runs_find_by_rank(runs, count, (count - 1) / 2);
    const struct program **programs = g_new(const struct program *, count);
    median->data_quality.unit = runs->data_quality.unit;
    median->source = runs->source;
    median->start = runs->start;
    memcpy(median->conditions, runs->conditions, sizeof median->conditions);
    uint64_t samples = 0;
    for (unsigned number = 0; number < runs->programs->len; number++) {
        for (size_t i = 0; i < count; i++)
            programs[i] = run_program(&runs[i], number);
        const struct program *first = run_program(runs, number);
        struct program *program = run_add_program(median, first->title);
        struct median_builder builder = {program, first, .most_noise = most_noise,
                                         .is_sampled = runs->source == COSTS_OF_SAMPLES,
                                         .heaviest = find_heaviest_sample(runs, count)};
        const struct spread total =
            spreads_visit(programs, count, &runs->data_quality.unit, add_median, &builder);
        program->total = total.median;
        program->noise =
            MAX(noise_of(&total, most_noise), noise_of_sampling(total.median, builder.samples, 0));
        program->shortfall = total.median - total.min;
        program->processes = first->processes;
        program->has_intervals = first->has_intervals;
        program->functions = function_costs_ref(run_program(middle, number)->functions);
        samples += builder.samples;
    }
    g_free(programs);
    const struct spread total = spread_of_totals(runs, count);
    median->total = total.median;
    median->noise = MAX(noise_of(&total, most_noise), noise_of_sampling(total.median, samples, 0));
    median->shortfall = total.median - total.min;
}
