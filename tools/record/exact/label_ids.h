/* From the numbers by which the tool names things to the texts of one profile. */
#ifndef TOOLS_RECORD_EXACT_LABEL_IDS_H
#define TOOLS_RECORD_EXACT_LABEL_IDS_H

#include "tools/record/exact/counted_process.h"
#include "tools/record/exact/function_filter.h"

enum kind {
    KIND_SCOPE,
    KIND_FUNCTION,
    KIND_INSTANT,
    KIND_VALUE,
    KIND_COUNT,
    KIND_LIMIT,
};

struct site {
    builder_text label;
    bool is_count;
    uint64_t total;
};

struct labels {
    struct process *process;
    struct function_filter *function_filter;
    builder_text kinds[KIND_LIMIT];
    GArray *sites;     /* of struct site, by the tool's label less 1 */
    GArray *functions; /* of builder_text, by the chooser's label */
};

void labels_init(struct labels *labels, struct process *process,
                 struct function_filter *function_filter);
void labels_finish(struct labels *labels);

builder_text labels_kind(struct labels *labels, enum kind kind);
builder_text labels_text(struct labels *labels, const char *text);

void labels_add_site(struct labels *labels, const char *text);

/* For a label that was never given, these return NULL and MM_INVALID_ID. */
struct site *labels_site(const struct labels *labels, uint32_t label);
builder_text labels_function(struct labels *labels, uint32_t label);

#endif
