/* Builds the JSON object that a report carries. */
#include "analyzers/report/payload.h"

#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"

enum {
    TEXT_WIDTH_LIMIT = 1000
};

void payload_init(struct payload *payload)
{
    *payload = (struct payload){.json = g_string_new("{")};
    names_init(&payload->labels);
}

void payload_finish(struct payload *payload)
{
    g_string_free(payload->json, true);
    names_finish(&payload->labels);
}

static GString *begin_value(struct payload *payload, const char *key)
{
    GString *json = payload->json;
    if (!strchr("[{", json->str[json->len - 1]))
        text_add(json, ",");
    if (key) {
        escape_json(json, key);
        text_add(json, ":");
    }
    return json;
}

void payload_begin(struct payload *payload, const char *key, char bracket)
{
    text_add_bytes(begin_value(payload, key), &bracket, 1);
}

void payload_end(struct payload *payload, char bracket)
{
    text_add_bytes(payload->json, &bracket, 1);
}

void payload_add_number(struct payload *payload, const char *key, uint64_t number)
{
    text_add_unsigned(begin_value(payload, key), number);
}

void payload_add_flag(struct payload *payload, const char *key, bool flag)
{
    text_add(begin_value(payload, key), flag ? "true" : "false");
}

void payload_add_text(struct payload *payload, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) shown = g_string_new(NULL);
    escape_terminal(shown, valid);
    payload->shortened_texts += text_width(shown->str) > TEXT_WIDTH_LIMIT;
    text_shorten(shown, TEXT_WIDTH_LIMIT);

    g_autoptr(GString) quoted = g_string_new(NULL);
    escape_json(quoted, shown->str);
    GString *json = begin_value(payload, key);
    for (const char *at = quoted->str; *at; at++) {
        if (*at == '<') /* Nothing else can end a script element, or start a comment in one. */
            text_add(json, "\\u003c");
        else
            text_add_bytes(json, at, 1);
    }
}

void payload_add_label(struct payload *payload, const char *key, const char *label)
{
    int64_t index = label ? (int64_t)names_intern(&payload->labels, label) : -1;
    text_add_signed(begin_value(payload, key), index);
}

unsigned payload_apply_limit(struct payload *payload, const char *key, unsigned count,
                             unsigned limit)
{
    payload_add_number(payload, key, count - MIN(count, limit));
    return MIN(count, limit);
}

void payload_close(struct payload *payload)
{
    payload_begin(payload, "labels", '[');
    for (uint32_t label = 0; label < names_count(&payload->labels); label++)
        payload_add_text(payload, NULL, names_text(&payload->labels, label));
    payload_end(payload, ']');
    payload_add_number(payload, "shortenedTexts", payload->shortened_texts);
    payload_end(payload, '}');
}
