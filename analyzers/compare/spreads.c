#include "analyzers/compare/spreads.h"

#include <stdlib.h>

#include "analyzers/text/cost.h"

static int compare_values(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left;
    uint64_t second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

struct spread spread_of(uint64_t *values, size_t count, bool is_signed)
{
    /* With the highest bit flipped, signed values keep their order and distances as unsigned. */
    const uint64_t flip = (uint64_t)is_signed << 63;
    for (size_t i = 0; i < count; i++)
        values[i] ^= flip;
    qsort(values, count, sizeof *values, compare_values);
    const uint64_t lower_middle = values[(count - 1) / 2];
    struct spread spread = {
        .median = (lower_middle + (values[count / 2] - lower_middle) / 2) ^ flip,
        .min = values[0] ^ flip,
        .max = values[count - 1] ^ flip,
        .low = values[count / 5] ^ flip,
        .high = values[count - 1 - count / 5] ^ flip,
    };
    /* Subtracting the minimum keeps small differences between large values exact in a double. */
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += (double)(values[i] - values[0]);
    mean /= (double)count;
    for (size_t i = 0; i < count; i++) {
        double deviation = (double)(values[i] - values[0]) - mean;
        spread.variance += deviation * deviation;
    }
    spread.variance /= (double)MAX(count - 1, 1);
    spread.deviation = square_root(spread.variance);
    return spread;
}

static const struct cost *cost_at(const struct program *program, unsigned index)
{
    return program && index < program->costs->len
               ? &g_array_index(program->costs, struct cost, index)
               : NULL;
}

static const char *first_label(const struct program *const *programs, const unsigned *positions,
                               size_t count)
{
    const char *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct cost *cost = cost_at(programs[i], positions[i]);
        if (cost && (!first || strcmp(cost->label, first) < 0))
            first = cost->label;
    }
    return first;
}

struct spread spreads_visit(const struct program *const *programs, size_t count,
                            const struct unit *unit, spread_visitor *visitor, void *context)
{
    unsigned *positions = g_new0(unsigned, count);
    uint64_t *counts = g_new(uint64_t, count);
    uint64_t *selves = g_new(uint64_t, count);
    uint64_t *totals = g_new(uint64_t, count);
    const bool is_signed = unit_is_ticks(unit);
    const char *label;
    while ((label = first_label(programs, positions, count))) {
        uint64_t runs = 0;
        const char *mangled = NULL;
        for (size_t i = 0; i < count; i++) {
            const struct cost *cost = cost_at(programs[i], positions[i]);
            bool has_label = cost && strcmp(cost->label, label) == 0;
            counts[i] = has_label ? cost->count : 0;
            selves[i] = has_label ? cost->self : 0;
            totals[i] = has_label ? cost->total : 0;
            positions[i] += has_label;
            runs += has_label;
            mangled = has_label ? cost_mangled(cost) : mangled;
        }
        const struct label_spread figures = {label,
                                             mangled,
                                             runs,
                                             spread_of(counts, count, false),
                                             spread_of(selves, count, is_signed),
                                             spread_of(totals, count, false)};
        visitor(context, &figures);
    }
    for (size_t i = 0; i < count; i++)
        totals[i] = programs[i] ? programs[i]->total : 0;
    const struct spread total = spread_of(totals, count, false);
    g_free(positions);
    g_free(counts);
    g_free(selves);
    g_free(totals);
    return total;
}

struct spread spread_of_totals(const struct run *runs, size_t count)
{
    uint64_t *totals = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        totals[i] = runs[i].total;
    const struct spread total = spread_of(totals, count, false);
    g_free(totals);
    return total;
}
