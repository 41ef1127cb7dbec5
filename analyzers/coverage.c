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
    text_add(out, ", \"incomplete\": ");
    text_add(out, coverage->is_incomplete ? "true" : "false");
    text_add(out, ", \"invalid\": ");
    text_add(out, coverage->is_invalid ? "true" : "false");
    text_add(out, ", \"lost\": ");
    text_add_unsigned(out, coverage->lost);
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
