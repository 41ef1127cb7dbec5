/* The tables that all threads of a Firefox profile share. They hold only what is used:
 *
 *     stack -> frame -> function -> name (a string)
 *       |        |         |-> resource, which is a library
 *     caller     |         `-> source file
 *                `-> category, and for code its address, line and inline depth
 *
 * Stacks are numbered from 1 here, so that NO_STACK means what it does in the model. */
#ifndef ANALYZERS_EXPORT_FIREFOX_FIREFOX_TABLES_H
#define ANALYZERS_EXPORT_FIREFOX_FIREFOX_TABLES_H

#include "analyzers/text/writer.h"
#include "decoder/base/pair_map.h"
#include "decoder/model/stack_table.h"

/* The categories of kinds follow these. */
enum {
    CATEGORY_OTHER,
    CATEGORY_RECORDING,
    FIRST_CODE_CATEGORY,
    FIRST_KIND_CATEGORY = FIRST_CODE_CATEGORY + CODE_ORIGIN_COUNT
};

/* Files are numbered from 1 here, and 0 stands for what is not known. */
struct frame_site {
    uint32_t category;
    uint32_t address;
    uint32_t file;
    uint32_t line;
    uint32_t inline_depth;
};

/* The viewer has one source file for a function. */
struct function_definition {
    uint32_t file;
    uint32_t line;
};

struct pair {
    uint32_t first;
    uint32_t second;
};

/* Distinct pairs of numbers, each numbered from 0. */
struct pairs {
    GArray *keys;            /* of struct pair */
    struct pair_map numbers; /* plus 1 */
};

static inline struct pair pairs_at(const struct pairs *pairs, uint32_t number)
{
    return g_array_index(pairs->keys, struct pair, number);
}

struct firefox_tables {
    const struct catalog *catalog;
    struct names strings;
    struct pairs libraries; /* the strings of a path and of a build id */
    struct names files;
    struct pairs functions;   /* a name, and a library plus 1 or 0 */
    struct pairs frames;      /* a function, and a category or else FIRST_SITE plus a site */
    GArray *sites;            /* of struct frame_site: where in its function a sampled frame is */
    GHashTable *site_numbers; /* from the bytes of a site, plus 1 */
    GArray *definitions;      /* of struct function_definition, by function */
    struct stack_table stacks;
    GArray *category_kinds;
    /* What has been looked up, plus 1; or 0. */
    GArray *string_of_label;
    GArray *function_of_label;
    GArray *category_of_kind;
    GArray *stack_of_entry; /* for the current profile; the stack itself, not plus 1 */
    GArray *pending_entries;
};

void firefox_tables_init(struct firefox_tables *tables, const struct catalog *catalog);
void firefox_tables_finish(struct firefox_tables *tables);
void firefox_tables_begin_profile(struct firefox_tables *tables);

uint32_t firefox_tables_string_of_label(struct firefox_tables *tables, uint32_t label);
uint32_t firefox_tables_category_of_kind(struct firefox_tables *tables, uint32_t kind);
uint32_t firefox_tables_stack_of_scope(struct firefox_tables *tables, uint32_t caller,
                                       const struct event *event);
uint32_t firefox_tables_stack_of_entry(struct firefox_tables *tables, const struct profile *profile,
                                       uint32_t entry);
struct frame_site firefox_tables_site_of_frame(const struct firefox_tables *tables, uint32_t frame);
/* Appends a stack's number as the file has it: from 0, and null for NO_STACK. */
void firefox_tables_add_stack(GString *out, uint32_t stack);

/* The members `shared` and `libs`, and the member `categories` of the metadata. */
void firefox_tables_write(struct firefox_tables *tables, struct writer *writer);
void firefox_tables_write_categories(const struct firefox_tables *tables, struct writer *writer);

#endif
