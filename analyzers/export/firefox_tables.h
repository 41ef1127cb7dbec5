/* The tables that all threads of a Firefox profile share. They hold only what is used:
 *
 *     stack -> frame -> function -> name (a string)
 *       |        |         `-> resource, which is a library
 *     caller   category
 *
 * Stacks are numbered from 1 here, so that NO_STACK means what it does in the model. */
#ifndef ANALYZERS_EXPORT_FIREFOX_TABLES_H
#define ANALYZERS_EXPORT_FIREFOX_TABLES_H

#include "analyzers/pair_map.h"
#include "analyzers/writer.h"
#include "decoder/model.h"

/* The categories of kinds follow these. */
enum {
    CATEGORY_OTHER,
    CATEGORY_RECORDING,
    FIRST_CODE_CATEGORY,
    FIRST_KIND_CATEGORY = FIRST_CODE_CATEGORY + CODE_OF_JIT + 1
};

/* Distinct pairs of numbers, each numbered from 0. */
struct pairs {
    GArray *keys;            /* of two uint32_t */
    struct pair_map numbers; /* plus 1 */
};

struct tables {
    const struct catalog *catalog;
    struct names strings;
    struct names modules;
    struct pairs functions; /* a name, and a module plus 1 or 0 */
    struct pairs frames;    /* a function and a category */
    struct pairs stacks;    /* a caller and a frame */
    GArray *category_kinds;
    /* What has been looked up, plus 1; or 0. */
    GArray *string_of_label;
    GArray *function_of_label;
    GArray *category_of_kind;
    GArray *stack_of_entry; /* of the profile that is being written; as it is, without the 1 */
    GArray *pending_entries;
};

void tables_init(struct tables *tables, const struct catalog *catalog);
void tables_finish(struct tables *tables);
void tables_begin_profile(struct tables *tables);

uint32_t tables_string_of_label(struct tables *tables, uint32_t label);
uint32_t tables_category_of_kind(struct tables *tables, uint32_t kind);
uint32_t tables_stack_of_scope(struct tables *tables, uint32_t caller, const struct event *event);
uint32_t tables_stack_of_entry(struct tables *tables, const struct profile *profile,
                               uint32_t entry);
/* As the file numbers it. */
void tables_add_stack(GString *out, uint32_t stack);

/* The members `shared` and `libs`, and the member `categories` of the metadata. */
void tables_write(struct tables *tables, struct writer *writer);
void tables_write_categories(const struct tables *tables, struct writer *writer);

#endif
