/* Gathers a trailer's events and strings into pages. Each function does nothing after a failure. */
#ifndef MMREC_STORE_TRAILER_PAGES_H
#define MMREC_STORE_TRAILER_PAGES_H

#include "recorder/os/system.h"
#include "recorder/store/side_sums.h"
#include "recorder/store/trailer.h"

enum {
    MMREC_TRAILER_PAGE_SIZE = 64 << 10
};

/* Too large for the stack of a signal handler that calls exit(). */
struct mmrec_trailer_pages {
    struct mmrec_trailer *trailer;
    const struct mmrec_side_view *view;
    const struct mmrec_vocabulary *words;
    const struct mmrec_side_ring *ring; /* or NULL */
    uint64_t time;                      /* at which open scopes end, at the earliest */
    uint64_t period_end;                /* later events are the next period's; or 0 */
    int error;
    struct {
        size_t filled;
        unsigned char bytes[MM_PAGE_HEADER_SIZE + MMREC_TRAILER_PAGE_SIZE];
    } streams[MM_STREAM_STRINGS + 1];
};

/* A lane's open scopes at one moment. */
struct mmrec_open_scopes {
    uint32_t thread;
    uint32_t depth;
    uint32_t frameless; /* further ones, of which nothing is known */
    uint64_t last_time; /* of the lane, before the scopes were copied */
    struct {
        uint64_t id;
        uint64_t start;
        uint64_t entry; /* of mmrec_side_summing.open, or 0 */
    } frames[MMREC_MOST_FRAMES];
    unsigned char texts[sizeof((struct mmrec_side_summing *)NULL)->texts];
};

void mmrec_trailer_add_events(struct mmrec_trailer_pages *pages, const void *events, size_t size);
/* Returns the id of a new string, whose text may be of the side file's and is not trusted. */
uint64_t mmrec_trailer_add_string(struct mmrec_trailer_pages *pages, const void *text, size_t size);
void mmrec_trailer_end_pages(struct mmrec_trailer_pages *pages);

/* A lane's sums and ring, or NULL. */
const struct mmrec_side_summing *mmrec_side_find_summing(const struct mmrec_side_view *view,
                                                         const struct mmrec_side_lane *lane);

/* Raises *time to the last that any lane knows. */
int mmrec_side_find_last_time(const struct mmrec_side_view *view, uint64_t *time);

/* Copies a lane's stack, as far as a running writer leaves it alone. */
void mmrec_open_scopes_copy(struct mmrec_open_scopes *scopes, const struct mmrec_side_view *view,
                            const struct mmrec_side_lane *lane);

/* The next two take times from the recording's start, and a group with room for what they add. */

/* Adds MM_KIND_EARLIER, if the interval began before the profile's time 0. */
void mmrec_trailer_qualify_start(struct mmrec_trailer_pages *pages, struct mmrec_group *group,
                                 uint32_t thread, uint64_t start, uint64_t end);
/* Writes the group, and an interval that was open at event.b: one that goes on in the next period,
 * or else an unfinished one. */
void mmrec_trailer_add_open_interval(struct mmrec_trailer_pages *pages, struct mmrec_group *group,
                                     struct mmrec_raw_event event, uint32_t thread);

/* Adds the scopes as open intervals that end at `end` or later. `summed_kind` is the id of
 * MM_KIND_SUMMED if they are to have that qualifier, and otherwise 0. */
void mmrec_trailer_add_open_scopes(struct mmrec_trailer_pages *pages,
                                   const struct mmrec_open_scopes *scopes, uint64_t end,
                                   uint64_t summed_kind);

/* What a word has gained since the last period, given its `reported` twin. A period takes that. */
uint64_t mmrec_trailer_take_gain(struct mmrec_trailer_pages *pages, uint64_t value,
                                 const mmrec_side_word *reported);
/* Returns a word and, if the trailer is a period's, replaces it in the side file. */
uint64_t mmrec_trailer_report(struct mmrec_trailer_pages *pages, const mmrec_side_word *word,
                              uint64_t value);

static inline uint64_t mmrec_trailer_shift(const struct mmrec_trailer_pages *pages, uint64_t time)
{
    uint64_t origin = pages->trailer->verdict.origin;
    return time > origin ? time - origin : 0;
}

/* The other two parts of a trailer. Each returns 0 or a negative errno. */

/* Adds the events that the ring holds and the open scopes, and counts those that it has
 * overwritten.
 */
int mmrec_trailer_add_held_events(struct mmrec_trailer_pages *pages);
/* Without `has_scopes`, adds only the sums that no event repeats. */
int mmrec_trailer_add_sums(struct mmrec_trailer_pages *pages, bool has_scopes);

#endif
