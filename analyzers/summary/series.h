/* Sums up the events that are not intervals, label by label. */
#ifndef ANALYZERS_SUMMARY_SERIES_H
#define ANALYZERS_SUMMARY_SERIES_H

#include "analyzers/mmprof.h"
#include "decoder/input/inputs.h"
#include "decoder/model/sums.h"

enum {
    SERIES_TYPE_COUNT = MMPROF_SERIES_ARTIFACTS + 1
};

struct series {
    struct mmprof_series figures;
    long double level_sum;
    uint64_t last_time;
    unsigned last_profile;
    bool has_overflowed;
};

struct series_set {
    GArray *rows[SERIES_TYPE_COUNT];        /* of struct series */
    GHashTable *numbers[SERIES_TYPE_COUNT]; /* from a label to its row, plus 1 */
};

void series_set_init(struct series_set *set);
void series_set_finish(struct series_set *set);

/* Takes instants, and values other than tallies, in the order of the walk. profile_number tells
 * one profile from the next. */
void series_set_add(struct series_set *set, struct profile *profile, unsigned profile_number,
                    const struct event *event);
void series_set_add_sum(struct series_set *set, struct profile *profile,
                        const struct point_sum *sum);

/* Adds the set of one later profile. Its labels, and any warning, go to the inputs. */
void series_set_merge(struct series_set *set, const struct series_set *part, struct inputs *inputs);

/* Works out the means and sorts by label. Nothing can be added afterwards. */
void series_set_close(struct series_set *set);

#endif
