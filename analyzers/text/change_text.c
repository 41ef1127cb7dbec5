/* Spells the change from one cost to another. */
#include "analyzers/text/change_text.h"

static const char *sign_of(uint64_t before, uint64_t after, const struct unit *unit)
{
    const int order = cost_compare(after, before, unit);
    return order > 0 ? "+" : order < 0 ? "-" : "";
}

static double percent_moved(uint64_t before, uint64_t after, const struct unit *unit)
{
    return percent_of(cost_distance(before, after, unit), cost_size(before, unit));
}

void text_add_cost_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    text_add(out, sign_of(before, after, unit));
    text_add_cost(out, cost_distance(before, after, unit), unit);
}

void text_add_percent_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    if (before == 0 && after != 0) {
        text_add(out, "from 0");
        return;
    }
    const double size = percent_moved(before, after, unit);
    text_add(out, sign_of(before, after, unit));
    if (size > 0 && size < 0.001)
        text_add(out, "<0.001");
    else
        text_add_real(out, size > 0 && size < 1 ? "%.3f" : "%.2f", size);
    text_add(out, "%");
}

void text_add_movement(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    if (before != after) {
        text_add_cost(out, before, unit);
        text_add(out, " to ");
    }
    text_add_cost_and_unit(out, after, unit);
    if (before == after) {
        text_add(out, ", unchanged");
        return;
    }
    text_add(out, ", ");
    text_add_cost_change(out, before, after, unit);
    text_add(out, " (");
    text_add_percent_change(out, before, after, unit);
    text_add(out, ")");
}

void text_add_exact_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    text_add(out, cost_compare(after, before, unit) < 0 ? "-" : "");
    text_add_unsigned(out, cost_distance(before, after, unit));
}

bool text_add_exact_percent_change(GString *out, uint64_t before, uint64_t after,
                                   const struct unit *unit)
{
    if (before == 0)
        return false;
    text_add(out, cost_compare(after, before, unit) < 0 ? "-" : "");
    text_add_real(out, "%.6g", percent_moved(before, after, unit));
    return true;
}
