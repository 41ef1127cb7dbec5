/* Builds the JSON object that a report carries. In every function, `key` names a member, or is NULL
 * for an element of an array. The text is safe within a script element. */
#ifndef ANALYZERS_REPORT_PAYLOAD_H
#define ANALYZERS_REPORT_PAYLOAD_H

#include "analyzers/compare/comparison.h"
#include "analyzers/costs/stacks.h"
#include "analyzers/report/activity.h"
#include "decoder/base/names.h"

struct payload {
    GString *json;
    struct names labels; /* those that it refers to */
    uint64_t shortened_texts;
};

void payload_init(struct payload *payload);
void payload_finish(struct payload *payload);

/* `bracket` is one of JSON's four. */
void payload_begin(struct payload *payload, const char *key, char bracket);
void payload_end(struct payload *payload, char bracket);

void payload_add_number(struct payload *payload, const char *key, uint64_t number);
void payload_add_flag(struct payload *payload, const char *key, bool flag);
/* As people should see it: with control characters spelled out, and of a bounded length. */
void payload_add_text(struct payload *payload, const char *key, const char *text);
/* As an index into the member "labels"; -1 for NULL. */
void payload_add_label(struct payload *payload, const char *key, const char *label);

/* Adds how many of `count` things a limit leaves out, and returns how many it keeps. */
unsigned payload_apply_limit(struct payload *payload, const char *key, unsigned count,
                             unsigned limit);

/* Adds the labels, and ends the object. */
void payload_close(struct payload *payload);

void report_add_run(struct payload *payload, const char *key, const struct run *run);
/* First, because labels get their colours in the order in which they are added. */
void report_add_summary(struct payload *payload, const struct summary *summary);
void report_add_series(struct payload *payload, const struct summary *summary);
void report_add_changes(struct payload *payload, const struct comparison *comparison);
void report_add_frames(struct payload *payload, const struct stacks *stacks);
void report_add_calls(struct payload *payload, const struct stacks *stacks);
void report_add_activity(struct payload *payload, const struct activity *activity,
                         const struct names *labels);

#endif
