/* A profile that is being written through libmmrec, the one writer of the format. That cannot
 * stream, so the draft lies in a temporary file, and is copied to the output when it is whole. */
#ifndef ANALYZERS_EDIT_DRAFT_H
#define ANALYZERS_EDIT_DRAFT_H

#include "analyzers/writer.h"
#include "decoder/model.h"
#include "recorder/mmrec.h"

enum {
    DRAFT_RECENT_BITS = 16
};

struct recent_call {
    uint64_t detail;
    unsigned profile_number;
    mmrec_string id;
};

struct draft {
    struct mmrec_profiler *profiler; /* NULL until it is opened */
    FILE *file;                      /* to read it back */
    int failure;                     /* the first, as a negative errno value */

    const struct catalog *catalog;
    GArray *labels; /* of mmrec_string, by label; 0 until it is stored */
    GArray *kinds;
    GArray *parts;
    mmrec_string thread_name_kind;
    struct recent_call *recent_calls;
    unsigned profile_number;
};

void draft_init(struct draft *draft, const struct catalog *catalog);
void draft_finish(struct draft *draft);

bool draft_open(struct draft *draft, const struct process *process, const struct unit *unit,
                GError **error);
/* Before the events of each profile, since a reader's handles on arguments are its own. */
void draft_begin_profile(struct draft *draft);

/* These keep their failure for draft_check(). Arguments are read from `arguments_from`, and dropped
 * if that is NULL. Only the text that events use is stored. */
void draft_add_event(struct draft *draft, const struct event *event, uint32_t thread_id,
                     struct profile *arguments_from);
void draft_name_thread(struct draft *draft, uint32_t thread_id, uint64_t time, const char *name);
void draft_describe(struct draft *draft, const char *name, const char *value);

bool draft_check(const struct draft *draft, GError **error);
/* Closes the profile and copies it. */
bool draft_deliver(struct draft *draft, struct writer *writer, GError **error);

#endif
