/* Parses JSON into json-c's objects. It goes through objects and arrays by itself, for two things
 * that json-c's parser cannot do: notice a key that comes twice, and fit a million rows in memory.
 * An object takes json-c nearly a kilobyte, so those far into a long list stay folded, as text. */
#ifndef ANALYZERS_COMPARE_JSON_TEXT_H
#define ANALYZERS_COMPARE_JSON_TEXT_H

#include <glib.h>
#include <json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* The object that `text` holds, and nothing else. On failure: NULL, a phrase in `problem`, and in
 * *stop how far it came. */
json_object *json_text_parse(const char *text, GString *problem, const char **stop);

/* The limit that parsing `text` would pass, as a phrase, or NULL. It allocates nothing, and takes
 * text that is malformed or cut short. */
const char *json_text_find_excess(const char *text);

/* A new reference to what an element of a list stands for. */
json_object *json_text_unfold(json_object *element);

#endif
