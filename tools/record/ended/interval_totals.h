/* Adds the scopes and calls of many processes up, by thread name and stack. The figures are those
 * that readers would show, so the hooks' cost is taken out already. */
#ifndef TOOLS_RECORD_ENDED_INTERVAL_TOTALS_H
#define TOOLS_RECORD_ENDED_INTERVAL_TOTALS_H

#include "decoder/model/model.h"
#include "recorder/offline/builder.h"

struct interval_totals;

/* All the profiles must have this catalog. */
struct interval_totals *interval_totals_create(struct catalog *catalog);
void interval_totals_destroy(struct interval_totals *totals);

/* `offset` is the profile's time 0 among the totals' times. Its threads must have been met. Fails
 * as a profile_visitor does. */
bool interval_totals_add(struct interval_totals *totals, struct profile *profile, uint64_t offset,
                         GError **error);

/* Stores the sums, and the facts that describe them. Call it once. */
void interval_totals_write(struct interval_totals *totals, struct builder *builder);

#endif
