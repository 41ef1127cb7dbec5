/* The small parts of a Firefox profile's text that all of its tables use. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_JSON_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_JSON_H

#include "analyzers/text/json_writer.h"
#include "analyzers/text/text.h"
#include "analyzers/timeline/trace.h"

/* For the next members of an object that has some. */
static inline struct json_writer continue_object(GString *out)
{
    return (struct json_writer){.out = out, .is_compact = true, .needs_comma = true};
}

static inline void add_empty_array(struct json_writer *json, const char *key)
{
    json_writer_begin(json, key, '[');
    json_writer_end(json, ']');
}

/* In milliseconds, exactly: 1234 becomes 1234e-6. */
static inline void add_milliseconds(GString *out, uint64_t nanoseconds)
{
    text_add_unsigned(out, nanoseconds);
    if (nanoseconds)
        text_add(out, "e-6");
}

/* As a string: "7", or "7.1" for the second process that has it. */
static inline void add_pid(GString *out, const struct trace *trace)
{
    text_add(out, "\"");
    text_add_unsigned(out, trace->profile->process.id);
    if (trace->place.repeat)
        g_string_append_printf(out, ".%u", trace->place.repeat);
    text_add(out, "\"");
}

/* A table is an object that starts with its length, and has an array for each column. */
static inline void begin_table(struct writer *writer, const char *key, size_t length)
{
    g_string_append_printf(writer->text, "\"%s\":{\"length\":%zu", key, length);
}

static inline void begin_column(struct writer *writer, const char *key)
{
    g_string_append_printf(writer->text, ",\n\"%s\":[", key);
}

static inline GString *begin_cell(struct writer *writer, size_t row)
{
    writer_advance(writer);
    if (row)
        text_add(writer->text, ",");
    return writer->text;
}

static inline void end_column(struct writer *writer)
{
    text_add(writer->text, "]");
}

#endif
