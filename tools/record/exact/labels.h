/* The strings of one profile, each stored once. */
#ifndef TOOLS_RECORD_EXACT_LABELS_H
#define TOOLS_RECORD_EXACT_LABELS_H

#include "tools/record/exact/chooser.h"
#include "tools/record/exact/process.h"

enum kind {
    KIND_SCOPE,
    KIND_FUNCTION,
    KIND_INSTANT,
    KIND_VALUE,
    KIND_COUNT,
    KIND_LIMIT,
};

struct site {
    mmrec_string label;
    bool is_count;
    uint64_t total;
};

struct labels {
    struct process *process;
    struct chooser *chooser;
    mmrec_string kinds[KIND_LIMIT];
    GArray *sites;     /* of struct site, by the tool's label less 1 */
    GArray *functions; /* of mmrec_string, by the chooser's label */
    GHashTable *texts; /* recent ones */
};

void labels_init(struct labels *labels, struct process *process, struct chooser *chooser);
void labels_finish(struct labels *labels);

mmrec_string labels_kind(struct labels *labels, enum kind kind);
mmrec_string labels_text(struct labels *labels, const char *text);

void labels_add_site(struct labels *labels, const char *text);

/* For a label that was never given, these return NULL and MMREC_NO_STRING. */
struct site *labels_site(const struct labels *labels, uint32_t label);
mmrec_string labels_function(struct labels *labels, uint32_t label);

#endif
