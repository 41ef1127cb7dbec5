/* `mmprof info`: each input's process, how that was recorded, its threads and its kinds of event.
 * exports.h declares the exporters. */
#ifndef ANALYZERS_INSPECT_INFO_H
#define ANALYZERS_INSPECT_INFO_H

#include "analyzers/inspect/event_counts.h"
#include "analyzers/text/json_writer.h"

/* Adds the members that describe one profile to an open object. A JSON dump also ends each profile
 * with them. */
void info_add_json(struct json_writer *json, const struct profile *profile,
                   const struct event_counts *event_counts);

#endif
