/* Makes one run of several for the gate. */
#include "analyzers/gate/median.h"

#include "analyzers/compare/spreads.h"
#include "analyzers/text/cost.h"
#include "recorder/format/format.h"

enum {
    NOISE_FACTOR = 3
};

struct averager {
    struct program *program;
    bool is_for_baseline;
    bool is_sampled;
    uint64_t samples; /* of the labels so far */
    uint64_t heaviest;
};

static uint64_t widen(uint64_t width)
{
    return width > UINT64_MAX / NOISE_FACTOR ? UINT64_MAX : width * NOISE_FACTOR;
}

/* Runs that are being checked are excused only by the cheaper half of them. Otherwise one that was
 * very slow would hide that all of them were slow. The median of an even number lies above that
 * half, so that stretch is not widened. */
static uint64_t noise_of(const struct spread *spread, bool is_for_baseline)
{
    const uint64_t noise = is_for_baseline ? widen(spread->high - spread->low)
                                           : sum_or_most(widen(spread->lower_middle - spread->low),
                                                         spread->median - spread->lower_middle);
    return MIN(noise, UINT64_MAX - 1);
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
static uint64_t find_heaviest(const struct run *runs, size_t count)
{
    uint64_t heaviest = 0;
    for (size_t i = 0; i < count; i++)
        if (runs[i].data_quality.sampler)
            heaviest = MAX(heaviest, runs[i].data_quality.samples.heaviest);
    return heaviest;
}

static void add_median(void *context, const struct label_spread *figures)
{
    struct averager *averager = context;
    struct cost cost = {.label = figures->label,
                        .count = figures->count.median,
                        .self = figures->self.median,
                        .noise = noise_of(&figures->self, averager->is_for_baseline)};
    if (averager->is_sampled) {
        const bool is_measured = g_str_has_prefix(cost.label, MM_FRAME_WAIT_PREFIX);
        const uint64_t chance =
            noise_of_sampling(cost.self, cost.count, is_measured ? 0 : averager->heaviest);
        cost.noise = MAX(cost.noise, chance);
        averager->samples += cost.count;
    }
    g_array_append_val(averager->program->costs, cost);
}

void median_take(struct run *median, const struct run *runs, size_t count, bool is_for_baseline)
{
    const struct program **programs = g_new(const struct program *, count);
    median->data_quality.unit = runs->data_quality.unit;
    median->source = runs->source;
    uint64_t samples = 0;
    memcpy(median->conditions, runs->conditions, sizeof median->conditions);
    for (unsigned number = 0; number < runs->programs->len; number++) {
        for (size_t i = 0; i < count; i++)
            programs[i] = run_program(&runs[i], number);
        struct averager averager = {run_add_program(median, run_program(runs, number)->title),
                                    is_for_baseline, runs->source == COSTS_OF_SAMPLES, 0,
                                    find_heaviest(runs, count)};
        struct spread total =
            spreads_visit(programs, count, &runs->data_quality.unit, add_median, &averager);
        averager.program->total = total.median;
        averager.program->noise = MAX(noise_of(&total, is_for_baseline),
                                      noise_of_sampling(total.median, averager.samples, 0));
        samples += averager.samples;
    }
    g_free(programs);
    struct spread total = spread_of_totals(runs, count);
    median->total = total.median;
    median->noise =
        MAX(noise_of(&total, is_for_baseline), noise_of_sampling(total.median, samples, 0));
}
