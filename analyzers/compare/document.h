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
 * elements of its lists need json_text_unfold(). */
json_object *document_load(const char *path, GError **error);
/* A new reference to what an element of a list stands for. */
json_object *json_text_unfold(json_object *element);

/* An object in a document, and how a message names it. */
struct place {
    const char *path;
    const char *what; /* "the label" */
    const char *name; /* or NULL */
    json_object *object;
};

/* Fails with "PATH: WHAT 'NAME' " and the rest. */
#define FAIL_AT(...) (place_complain(__VA_ARGS__), false)
void place_complain(const struct place *place, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* NULL if there is no such member, or it is null. */
json_object *place_find(const struct place *place, const char *key);

/* Each fails unless the member is there, and of its type. */
bool place_get(const struct place *place, const char *key, json_type type, json_object **value,
               GError **error);
bool place_get_number(const struct place *place, const char *key, uint64_t *number, GError **error);
bool place_get_text(const struct place *place, const char *key, const char **text, GError **error);

/* Between -2^61 and 2^61, as a cost in ticks. */
bool place_get_signed(const struct place *place, const char *key, uint64_t *number, GError **error);
/* From the member "costs", which intervals do not need. */
bool place_get_source(const struct place *place, enum cost_source *source, GError **error);

/* These leave the result as it is if the member is missing. */
bool place_get_optional_number(const struct place *place, const char *key, uint64_t *number,
                               GError **error);
bool place_get_optional_flag(const struct place *place, const char *key, bool *flag,
                             GError **error);

/* Fails unless the place is an object with no key other than `keys`, which end with NULL. */
bool place_check_keys(const struct place *place, const char *const *keys, GError **error);

#endif
