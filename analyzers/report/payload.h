/* Builds one JSON object for the page: the data that the page carries, or an answer of mmprof view.
 * web/payload.js has the types of its parts. The text is safe within a script element.
 *
 * The parts refer to labels and stacks by their places in two tables, which end the object. A pass
 * interns whatever it meets, and only what is then placed gets written. */
#ifndef ANALYZERS_REPORT_PAYLOAD_H
#define ANALYZERS_REPORT_PAYLOAD_H

#include "analyzers/text/json_writer.h"
#include "decoder/model/stack_table.h"

struct payload_table {
    GArray *places; /* by interned number: the place plus 1, or 0 */
    GArray *placed; /* by place: the interned number */
};

struct payload {
    struct json_writer json;
    struct names labels;
    struct stack_table stacks; /* of `labels`; the outermost frame is a program */
    struct payload_table label_table;
    struct payload_table stack_table; /* NO_STACK has place 0, and a stack comes after its parent */
    uint64_t shortened_texts;
};

void payload_init(struct payload *payload);
void payload_finish(struct payload *payload);
/* Adds the tables, and ends the object. */
void payload_close(struct payload *payload);

/* Text as people should see it: with control characters spelled out, and of a bounded length. The
 * caller frees it. */
GString *payload_show_text(const char *text);
void payload_add_text(struct payload *payload, const char *key, const char *text);
/* Adds a label's place. The page colours labels in the order of their places. */
void payload_add_label(struct payload *payload, const char *key, const char *label);
void payload_place_label(struct payload *payload, const char *label);

/* Adds an interned stack's place. */
void payload_add_stack(struct payload *payload, uint32_t stack);
bool payload_has_stack(const struct payload *payload, uint32_t stack);

/* Adds how many of `count` things a limit leaves out, and returns how many it keeps. */
unsigned payload_apply_limit(struct payload *payload, const char *key, unsigned count,
                             unsigned limit);

/* Interns one profile's stacks in a payload. */
struct stack_interner {
    struct payload *payload;
    const struct profile *profile;
    uint32_t program; /* the stack that has only the program */
    GArray *labels;   /* by the catalog's label: the payload's plus 1, or 0 */
    GArray *stacks;   /* by the profile's stack: the payload's, or NO_STACK */
    GArray *pending;
};

void stack_interner_init(struct stack_interner *interner, struct payload *payload);
void stack_interner_finish(struct stack_interner *interner);
/* All of an interner's profiles have one catalog. */
void stack_interner_begin_profile(struct stack_interner *interner, const struct profile *profile);
/* The stack of `parent` and one more frame, whose label is the catalog's. */
uint32_t stack_interner_push(struct stack_interner *interner, uint32_t parent, uint32_t label);
/* The stack of a sample or a wait. */
uint32_t stack_interner_find(struct stack_interner *interner, const struct event *event);

#endif
