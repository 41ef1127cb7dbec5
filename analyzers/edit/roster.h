/* Gives the threads of several profiles their ids and names in the one that merges them. */
#ifndef ANALYZERS_EDIT_ROSTER_H
#define ANALYZERS_EDIT_ROSTER_H

#include "analyzers/edit/draft.h"

struct roster {
    GHashTable *used_ids;
    uint32_t next_spare_id;
    bool hides_titles;
    GArray *members; /* by thread of the present profile */
};

void roster_init(struct roster *roster, bool hides_titles);
void roster_finish(struct roster *roster);

/* The id for the thread of an event that is kept: its own, unless an earlier profile had that. */
uint32_t roster_enrol(struct roster *roster, const struct profile *profile,
                      const struct event *event);

/* Names the threads that kept an event. In a merge, the names also say which process they had. */
void roster_end_profile(struct roster *roster, const struct profile *profile, bool is_merging,
                        struct draft *draft);

#endif
