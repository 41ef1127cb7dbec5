/* The schemas that tell the Firefox Profiler how to show the data of markers. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_SCHEMAS_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_SCHEMAS_H

#include "analyzers/timeline/trace.h"

/* The viewer treats some types of marker specially, such as Network. No kind's type is theirs, or
 * one of the three below. */
#define KIND_TYPE_SUFFIX " event"
#define FOLDED_TYPE "Folded"
#define TOTAL_TYPE "Total"
#define NOTE_TYPE "Note"

/* Which fields the markers of one kind have had. */
struct usage {
    char *opening; /* of its markers' data; NULL until one has some */
    size_t arguments;
    bool has_values;
    bool has_unfinished;
    bool has_costs;
};

/* The name of a kind's schema, as a JSON string. */
void schemas_add_type(GString *out, const struct catalog *catalog, uint32_t kind);
/* The member `markerSchema` of the metadata. `usages` are by kind. */
void schemas_write(const struct trace *trace, const GArray *usages);

#endif
