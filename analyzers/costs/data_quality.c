#include "analyzers/costs/data_quality.h"

#include "analyzers/text/text.h"
#include "recorder/format/format.h"

/* 1.96 standard deviations, of which one is at most half the root of the squares. */
#define MARGIN_PERCENT_OF_ROOT 98.0
/* The mean square of the samples' weights, over the square of their mean. */
#define NOTABLE_UNEVENNESS 1.1

enum {
    FEWEST_SAMPLES = 100,       /* which give a margin of ten points */
    NOTABLE_PERCENT_UNSEEN = 5, /* less is left to its own row */
};

void data_quality_add_json(struct json_writer *json, const struct data_quality *data_quality)
{
    json_writer_text(json, "counter", data_quality->unit.counter);
    json_writer_text(json, "unit", data_quality->unit.name);
    if (unit_is_ticks(&data_quality->unit)) {
        const uint64_t frequency = unit_frequency(&data_quality->unit);
        if (frequency)
            json_writer_number(json, "ticks_per_second", frequency);
        else
            json_writer_text(json, "ticks_per_second", NULL);
    }
    json_writer_flag(json, "incomplete", data_quality->is_incomplete);
    json_writer_flag(json, "invalid", data_quality->is_invalid);
    json_writer_number(json, "lost", data_quality->lost);
    if (data_quality->overwritten)
        json_writer_number(json, "overwritten", data_quality->overwritten);
    if (data_quality->summed) {
        json_writer_number(json, "summed", data_quality->summed);
        json_writer_number(json, "detail_end", data_quality->detail_end);
    }
    if (data_quality->lacks_totals || data_quality->lacks_periods)
        json_writer_flag(json, "only_kept_events", true);
    if (time_range_is_set(data_quality->range)) {
        json_writer_number(json, "from", data_quality->range.from);
        if (data_quality->range.to != END_OF_TIME)
            json_writer_number(json, "to", data_quality->range.to);
    }
    if (data_quality->range_tally.untimed_costs)
        json_writer_flag(json, "untimed_costs_left_out", true);
    if (data_quality->dropped)
        json_writer_number(json, "dropped_functions", data_quality->dropped);
    if (data_quality->has_late_probes)
        json_writer_flag(json, "lower_bounds", true);
    if (data_quality->lacks_samples)
        json_writer_flag(json, "incomplete_samples", true);
}

void data_quality_add_source_json(struct json_writer *json, enum cost_source source)
{
    if (source != COSTS_OF_INTERVALS)
        json_writer_text(json, "costs", cost_source_name(source));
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

double data_quality_margin_percent(const struct data_quality *data_quality)
{
    const double scale = 1e9; /* since the root is an integer */
    const double cost = (double)data_quality->samples.cost / scale;
    return cost > 0 ? 100 * (double)margin_of_squares(data_quality->samples.squares / cost / cost) /
                          scale
                    : 0;
}

void data_quality_add_costs_json(struct json_writer *json, const struct data_quality *data_quality,
                                 enum cost_source source)
{
    data_quality_add_source_json(json, source);
    if (source == COSTS_OF_FUNCTIONS)
        json_writer_number(json, "merged", data_quality->samples.merged);
    if (source != COSTS_OF_SAMPLES)
        return;
    const struct sample_tally *samples = &data_quality->samples;
    json_writer_number(json, "samples", samples->count);
    json_writer_number(json, "margin", margin_of_squares(samples->squares));
    text_add_real(json_writer_value(json, "margin_percent"), "%.4f",
                  data_quality_margin_percent(data_quality));
    json_writer_number(json, "cut_samples", samples->cut);
    json_writer_number(json, "not_sampled", samples->not_sampled);
    if (data_quality->sampler)
        json_writer_text(json, "sampler", sampler_name(data_quality->sampler));
}

void data_quality_add_scarcity(GString *out, const struct data_quality *data_quality)
{
    const struct sample_tally *samples = &data_quality->samples;
    const bool are_estimates = samples->squares > 0 || (data_quality->sampler && !samples->count);
    if (are_estimates && samples->count < FEWEST_SAMPLES && samples->waited <= samples->cost / 2)
        text_add(out, " There are too few samples to rank functions by: record a longer run, or "
                      "count every instruction with mmrec --counter exact.");
}

void data_quality_add_margin_points(GString *out, const struct data_quality *data_quality)
{
    if (data_quality->samples.squares <= 0)
        return;
    const double percent = data_quality_margin_percent(data_quality);
    text_add(out, "±");
    text_add_real(out, percent < 1 ? "%.2f" : "%.1f", MAX(percent, 0.01));
    text_add(out, " points");
}

void data_quality_add_margin(GString *out, const struct data_quality *data_quality)
{
    if (data_quality->samples.squares > 0) {
        text_add(out, " Each share is within ");
        data_quality_add_margin_points(out, data_quality);
        text_add(out, ", at 95% confidence.");
    }
    const double cost = (double)data_quality->samples.cost;
    if (data_quality->samples.squares * (double)data_quality->samples.count >
        NOTABLE_UNEVENNESS * cost * cost)
        text_add(out,
                 " Samples differ in weight, so their counts can rank otherwise than their costs.");
    data_quality_add_scarcity(out, data_quality);
}

void data_quality_add_samples(GString *out, const struct walk_totals *totals,
                              const struct unit *unit)
{
    if (totals->source == COSTS_OF_SAMPLES && strcmp(unit->name, "samples") != 0) {
        text_add(out, " in ");
        text_add_count_of(out, totals->samples, "sample");
    }
}

void data_quality_add_negative_note(GString *out, uint64_t count)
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

static void add_missing_detail(GString *out, const struct data_quality *data_quality)
{
    if (data_quality->summed) {
        text_add(out, " From ");
        text_add_cost_and_unit(out, data_quality->detail_end, &data_quality->unit);
        text_add(out, " on, the recorder added up ");
        text_add_count_of(out, data_quality->summed, "event");
        text_add(out, " and kept only slow intervals.");
    }
    if (data_quality->overwritten) {
        text_add(out, " The flight recorder overwrote ");
        text_add_count_of(out, data_quality->overwritten, "event");
        text_add(out, ".");
    }
    if (data_quality->summed || data_quality->overwritten)
        text_add(out, data_quality->lacks_totals
                          ? " The figures are only of the events that were kept."
                          : " Totals include those, and timelines do not.");
    if (data_quality->lacks_periods)
        text_add(out, " The oldest periods were removed, and are in no figure.");
    if (data_quality->has_cut_sums && !data_quality->lacks_totals)
        g_string_append_printf(
            out, " %s under " MM_FRAME_CUT ", so the figures by caller are lower bounds.",
            data_quality->has_late_probes
                ? "Some estimated calls were added up without their callers,"
                : "The sums had no room for some stacks, which are");
}

void data_quality_add_limits(GString *out, const struct data_quality *data_quality)
{
    const struct sample_tally *samples = &data_quality->samples;
    if (time_range_is_set(data_quality->range)) {
        text_add(out, " This is only the part of the recording ");
        time_range_describe(out, data_quality->range);
        text_add(out, data_quality->range_tally.untimed_costs
                          ? ", without the costs that have no time, so totals are too low."
                          : ".");
    }
    add_missing_detail(out, data_quality);
    if (data_quality->dropped) {
        text_add(out, data_quality->profiles > 1 ? " The recorder dropped at least "
                                                 : " The recorder dropped ");
        text_add_count_of(out, data_quality->dropped, "function");
        text_add(out,
                 " as too hot to probe, and such a function's cost counts as its caller's own.");
    }
    if (data_quality->has_late_probes)
        text_add(out,
                 " The probes were placed while the program ran, so each function had at least "
                 "the calls shown. A call that was already under way is estimated from its "
                 "first sample.");
    if (data_quality->lacks_samples)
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
    if (samples->merged) {
        text_add(out, " Stacks are merged for ");
        add_share(out, samples->merged, samples->cost);
        text_add(out, " of the total, so the figures by caller are lower bounds, as are the "
                      "totals of inlined functions, lines, files and modules.");
    }
    if (data_quality->sampler == SAMPLER_TIMERS)
        text_add(out, " Timers took the samples, as perf events were refused: they fire at most "
                      "once a kernel tick, and the waits are estimates.");
}

void data_quality_add_caveats(GString *out, const struct data_quality *data_quality)
{
    if (data_quality->is_invalid)
        text_add(out, " The counter failed, so the costs are invalid.");
    if (data_quality->is_incomplete)
        text_add(out, " The recording is incomplete.");
    if (data_quality->lost) {
        text_add(out, " The recorder lost ");
        text_add_count_of(out, data_quality->lost, "event");
        text_add(out, ".");
    }
    data_quality_add_limits(out, data_quality);
}
