/* How every output says what its figures are counted in, and whether they are whole. */
#include "analyzers/coverage.h"

#include "analyzers/escape.h"
#include "analyzers/text.h"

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
    text_add(out, ", \"lost\": ");
    text_add_unsigned(out, coverage->lost);
}

void coverage_add_source_json(GString *out, enum cost_source source)
{
    if (source != COSTS_OF_INTERVALS)
        g_string_append_printf(out, ", \"costs\": \"%s\"", cost_source_name(source));
}

void coverage_add_totals_json(GString *out, const struct walk_totals *totals)
{
    coverage_add_source_json(out, totals->source);
    if (totals->source == COSTS_OF_SAMPLES) {
        text_add(out, ", \"samples\": ");
        text_add_unsigned(out, totals->samples);
    }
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
}
