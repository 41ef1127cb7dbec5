/* What a profile has in place of events when its costs are COSTS_OF_CALLS: a finished call graph.
 */
#ifndef DECODER_MODEL_CALLS_H
#define DECODER_MODEL_CALLS_H

#include "decoder/model/model.h"

/* No sum of such figures is above this, so that they and their differences fit an int64_t. */
#define CALL_FIGURE_LIMIT (UINT64_C(1) << 61)

struct called_function {
    uint32_t label;     /* in catalog.labels; no other function of the profile has it */
    const char *symbol; /* lives as long as the profile */
    bool has_costs;     /* otherwise the input names it only at the end of an edge */
    uint64_t count;
    int64_t self; /* a profiler that takes its own cost off can take too much */
    uint64_t total;
};

/* An edge has no cost. */
struct counted_edge {
    uint32_t caller; /* in call_table.functions */
    uint32_t callee;
    uint64_t count;
};

struct call_table {
    GArray *functions;
    GArray *edges;      /* one for each pair */
    uint64_t total;     /* what percentages are of */
    uint64_t magnitude; /* no figure, and no sum of counts or of self costs, is further from 0 */
};

static inline struct called_function *call_table_function(const struct call_table *table,
                                                          uint32_t number)
{
    return &g_array_index(table->functions, struct called_function, number);
}

/* For whatever needs stacks or a timeline: fails, saying so, if the profile has only calls. */
bool profile_check_events(const struct profile *profile, GError **error);

/* The unit of such a profile is the tick of a timer. The counter's name has the timer's frequency
 * in it, so that it stays with saved figures, and so that different timers do not compare.
 * `frequency` is in Hz, or 0 if it is unknown. */
struct unit unit_of_ticks(struct profile *profile, uint64_t frequency);
/* Costs in ticks, and no others, are int64_t, also where a uint64_t holds them. */
bool unit_is_ticks(const struct unit *unit);
/* 0 unless the unit is ticks of a known frequency. */
uint64_t unit_frequency(const struct unit *unit);

#endif
