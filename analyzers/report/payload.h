/* Builds the JSON object that a report carries; web/data.js has the types of its parts. Each
 * part is cut to a limit, and says how much that left out. The text is safe within a script
 * element. */
#ifndef ANALYZERS_REPORT_PAYLOAD_H
#define ANALYZERS_REPORT_PAYLOAD_H

#include "analyzers/compare/comparison.h"
#include "analyzers/costs/stacks.h"
#include "analyzers/report/activity.h"
#include "analyzers/text/json_writer.h"
#include "decoder/base/names.h"

struct payload {
    struct json_writer json;
    struct names labels; /* those that the JSON refers to by index */
    uint64_t shortened_texts;
};

void payload_init(struct payload *payload);
void payload_finish(struct payload *payload);

void payload_add_run(struct payload *payload, const char *key, const struct run *run);
/* Add the summary first, because labels get their colours in the order in which they are added. */
void payload_add_summary(struct payload *payload, const struct summary *summary);
void payload_add_series(struct payload *payload, const struct summary *summary);
void payload_add_changes(struct payload *payload, const struct comparison *comparison);
void payload_add_frames(struct payload *payload, const struct stacks *stacks);
void payload_add_calls(struct payload *payload, const struct stacks *stacks);
void payload_add_activity(struct payload *payload, const struct activity *activity,
                          const struct names *labels);

/* Adds the labels, and ends the object. */
void payload_close(struct payload *payload);

#endif
