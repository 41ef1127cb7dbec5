/* How every output says what its figures are counted in, and whether they are whole. */
#include "analyzers/costs/data_quality.h"

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "recorder/format/format.h"

/* 1.96 standard deviations, of which one is at most half the root of the squares. */
#define MARGIN_PERCENT_OF_ROOT 98.0

enum {
    FEWEST_SAMPLES = 100,       /* which give a margin of ten points */
    NOTABLE_PERCENT_UNSEEN = 5, /* less is left to its own row */
};

static void add_member(GString *out, const char *key, uint64_t number)
{
    g_string_append_printf(out, ", \"%s\": ", key);
    text_add_unsigned(out, number);
}

void coverage_add_json(GString *out, const struct coverage *coverage)
{
    text_add(out, "\"counter\": ");
    escape_json(out, coverage->unit.counter);
    text_add(out, ", \"unit\": ");
    escape_json(out, coverage->unit.name);
    if (unit_is_ticks(&coverage->unit)) {
        const uint64_t frequency = unit_frequency(&coverage->unit);
        text_add(out, ", \"ticks_per_second\": ");
        if (frequency)
            text_add_unsigned(out, frequency);
        else
            text_add(out, "null");
    }
    text_add(out, ", \"incomplete\": ");
    text_add(out, coverage->is_incomplete ? "true" : "false");
    text_add(out, ", \"invalid\": ");
    text_add(out, coverage->is_invalid ? "true" : "false");
    add_member(out, "lost", coverage->lost);
    if (coverage->dropped)
        add_member(out, "dropped_functions", coverage->dropped);
    if (coverage->lacks_samples)
        text_add(out, ", \"incomplete_samples\": true");
}

void coverage_add_source_json(GString *out, enum cost_source source)
{
    if (source != COSTS_OF_INTERVALS)
        g_string_append_printf(out, ", \"costs\": \"%s\"", cost_source_name(source));
}

uint64_t margin_of_squares(double squares)
{
    return square_root(squares * MARGIN_PERCENT_OF_ROOT * MARGIN_PERCENT_OF_ROOT / (100 * 100));
}

double squares_of_margin(uint64_t margin)
{
    const double root = (double)margin * 100 / MARGIN_PERCENT_OF_ROOT;
    return root * root;
}

double coverage_margin_percent(const struct coverage *coverage)
{
    const double scale = 1e9; /* since the root is an integer */
    const double cost = (double)coverage->samples.cost / scale;
    return cost > 0
               ? 100 * (double)margin_of_squares(coverage->samples.squares / cost / cost) / scale
               : 0;
}

void coverage_add_costs_json(GString *out, const struct coverage *coverage, enum cost_source source)
{
    coverage_add_source_json(out, source);
    if (source != COSTS_OF_SAMPLES)
        return;
    const struct sample_tally *samples = &coverage->samples;
    add_member(out, "samples", samples->count);
    add_member(out, "margin", margin_of_squares(samples->squares));
    text_add(out, ", \"margin_percent\": ");
    text_add_real(out, "%.4f", coverage_margin_percent(coverage));
    add_member(out, "cut_samples", samples->cut);
    add_member(out, "not_sampled", samples->not_sampled);
    if (coverage->sampler)
        g_string_append_printf(out, ", \"sampler\": \"%s\"", sampler_name(coverage->sampler));
}

void coverage_add_scarcity(GString *out, const struct coverage *coverage)
{
    const struct sample_tally *samples = &coverage->samples;
    const bool are_estimates = samples->squares > 0 || (coverage->sampler && !samples->count);
    if (are_estimates && samples->count < FEWEST_SAMPLES && samples->waited <= samples->cost / 2)
        text_add(out, " There are too few samples to rank functions by: record a longer run, or "
                      "count every instruction with mmrec --counter exact.");
}

void coverage_add_margin_points(GString *out, const struct coverage *coverage)
{
    if (coverage->samples.squares <= 0)
        return;
    const double percent = coverage_margin_percent(coverage);
    text_add(out, "±");
    text_add_real(out, percent < 1 ? "%.2f" : "%.1f", MAX(percent, 0.01));
    text_add(out, " points");
}

void coverage_add_margin(GString *out, const struct coverage *coverage)
{
    if (coverage->samples.squares > 0) {
        text_add(out, " Each share is within ");
        coverage_add_margin_points(out, coverage);
        text_add(out, ", at 95% confidence.");
    }
    coverage_add_scarcity(out, coverage);
}

void coverage_add_samples(GString *out, const struct walk_totals *totals, const struct unit *unit)
{
    if (totals->source == COSTS_OF_SAMPLES && strcmp(unit->name, "samples") != 0) {
        text_add(out, " in ");
        text_add_count_of(out, totals->samples, "sample");
    }
}

void coverage_add_negative_note(GString *out, uint64_t count)
{
    if (count == 0)
        return;
    text_add(out, " The self cost of ");
    text_add_count_of(out, count, "function");
    text_add(out, " is negative: the profiler took off more for its own work than there was.");
}

static void add_share(GString *out, uint64_t part, uint64_t whole)
{
    const double percent = percent_of(part, whole);
    text_add(out, percent < 0.1 ? "under " : "");
    text_add_real(out, "%.1f", MAX(percent, 0.1));
    text_add(out, "%");
}

void coverage_add_limits(GString *out, const struct coverage *coverage)
{
    const struct sample_tally *samples = &coverage->samples;
    if (coverage->dropped) {
        text_add(out, coverage->profiles > 1 ? " The recorder dropped at least "
                                             : " The recorder dropped ");
        text_add_count_of(out, coverage->dropped, "function");
        text_add(out,
                 " as too hot to probe, and such a function's cost counts as its caller's own.");
    }
    if (coverage->lacks_samples)
        text_add(out, " The samples beside the intervals are incomplete.");
    if (samples->cut) {
        text_add(out, " The stack is cut in ");
        text_add_count_of(out, samples->cut, "sample");
        text_add(out, " (");
        add_share(out, samples->cut, samples->count);
        text_add(out, "), so the totals of outer functions are too low.");
    }
    if (percent_of(samples->not_sampled, samples->cost) >= NOTABLE_PERCENT_UNSEEN) {
        text_add(out, " No sample saw ");
        add_share(out, samples->not_sampled, samples->cost);
        text_add(out, " of the total, which is in " MM_FRAME_NOT_SAMPLED " and in no function.");
    }
    if (coverage->sampler == SAMPLER_TIMERS)
        text_add(out, " Timers took the samples, as perf events were refused: they fire at most "
                      "once a kernel tick, and the waits are estimates.");
}

void coverage_add_caveats(GString *out, const struct coverage *coverage)
{
    if (coverage->is_invalid)
        text_add(out, " The counter failed, so the costs are invalid.");
    if (coverage->is_incomplete)
        text_add(out, " The recording is incomplete.");
    if (coverage->lost) {
        text_add(out, " The recorder lost ");
        text_add_count_of(out, coverage->lost, "event");
        text_add(out, ".");
    }
    coverage_add_limits(out, coverage);
}
