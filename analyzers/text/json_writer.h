/* Appends JSON to a GString, and places its commas, colons and line breaks. It is for outputs that
 * are not written for every event. Start with `struct json_writer json = {.out = text}`.
 *
 * In every function, `key` names a member, or is NULL for an array's element or the top value. */
#ifndef ANALYZERS_TEXT_JSON_WRITER_H
#define ANALYZERS_TEXT_JSON_WRITER_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct json_writer {
    GString *out;     /* never read, so a struct writer may drain it between calls */
    bool is_compact;  /* no space after a comma or a colon */
    bool needs_comma; /* set it at the start to continue an object or array that has a value */
    bool needs_break;
    unsigned indent;
};

/* The next value or closing bracket starts a line, after `indent` spaces. */
void json_writer_break(struct json_writer *json, unsigned indent);

/* `bracket` is one of JSON's four. */
void json_writer_begin(struct json_writer *json, const char *key, char bracket);
void json_writer_end(struct json_writer *json, char bracket);

/* Writes what comes before a value, and returns `out`, to which the caller appends the value. */
GString *json_writer_value(struct json_writer *json, const char *key);

void json_writer_number(struct json_writer *json, const char *key, uint64_t number);
void json_writer_flag(struct json_writer *json, const char *key, bool flag);
/* NULL becomes null. */
void json_writer_text(struct json_writer *json, const char *key, const char *text);

#endif
