/* JSON files that people keep and may have edited: baselines and saved summaries. Every complaint
 * names the file and the place in it. */
#ifndef ANALYZERS_COMPARE_DOCUMENT_H
#define ANALYZERS_COMPARE_DOCUMENT_H

#include <json.h>

#include "decoder/base/error.h"
#include "decoder/model/model.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* Whether the file, or "-", starts as a JSON object does. It consumes nothing of a pipe. */
bool document_is_json(const char *path);

/* The object that the file holds, in UTF-8 or with a byte order mark, gzip too; or NULL. The
 * elements of its lists need document_unfold(). */
json_object *document_load(const char *path, GError **error);
/* Returns a new reference to a list's element, which is parsed now if it was kept as text. */
json_object *document_unfold(json_object *element);

/* An object in a document, and how a message names it. */
struct document_place {
    const char *path;
    const char *what; /* "the label" */
    const char *name; /* or NULL */
    json_object *object;
};

/* Fails with "PATH: WHAT 'NAME' " and the rest. */
#define FAIL_AT(...) (document_complain(__VA_ARGS__), false)
void document_complain(const struct document_place *place, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* NULL if there is no such member, or it is null. */
json_object *document_find(const struct document_place *place, const char *key);

/* The getters fail unless the member is there, and has the expected type. */
bool document_get(const struct document_place *place, const char *key, json_type type,
                  json_object **value, GError **error);
bool document_get_number(const struct document_place *place, const char *key, uint64_t *number,
                         GError **error);
bool document_get_text(const struct document_place *place, const char *key, const char **text,
                       GError **error);

/* Reads a number between -2^61 and 2^61, as a cost in ticks. */
bool document_get_signed(const struct document_place *place, const char *key, uint64_t *number,
                         GError **error);
/* Reads the member "costs". Without that member, the source is COSTS_OF_INTERVALS. */
bool document_get_source(const struct document_place *place, enum cost_source *source,
                         GError **error);

/* The optional getters leave the result unchanged if the member is missing. */
bool document_get_optional_number(const struct document_place *place, const char *key,
                                  uint64_t *number, GError **error);
bool document_get_optional_flag(const struct document_place *place, const char *key, bool *flag,
                                GError **error);

/* Fails unless the place is an object with no key other than `keys`, which end with NULL. */
bool document_check_keys(const struct document_place *place, const char *const *keys,
                         GError **error);

#endif
