#include "analyzers/text/json_writer.h"

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

void json_writer_break(struct json_writer *json, unsigned indent)
{
    json->needs_break = true;
    json->indent = indent;
}

static void add_pending_break(struct json_writer *json)
{
    if (!json->needs_break)
        return;
    text_add(json->out, "\n");
    text_add_spaces(json->out, json->indent);
    json->needs_break = false;
}

GString *json_writer_value(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        text_add(json->out, json->is_compact || json->needs_break ? "," : ", ");
    add_pending_break(json);
    if (key) {
        escape_json(json->out, key);
        text_add(json->out, json->is_compact ? ":" : ": ");
    }
    json->needs_comma = true;
    return json->out;
}

void json_writer_begin(struct json_writer *json, const char *key, char bracket)
{
    text_add_bytes(json_writer_value(json, key), &bracket, 1);
    json->needs_comma = false;
}

void json_writer_end(struct json_writer *json, char bracket)
{
    add_pending_break(json);
    text_add_bytes(json->out, &bracket, 1);
    json->needs_comma = true;
}

void json_writer_number(struct json_writer *json, const char *key, uint64_t number)
{
    text_add_unsigned(json_writer_value(json, key), number);
}

void json_writer_flag(struct json_writer *json, const char *key, bool flag)
{
    text_add(json_writer_value(json, key), flag ? "true" : "false");
}

void json_writer_text(struct json_writer *json, const char *key, const char *text)
{
    GString *out = json_writer_value(json, key);
    if (text)
        escape_json(out, text);
    else
        text_add(out, "null");
}
