/* A set of inputs that are read together. It opens one profile at a time, so that its size costs
 * neither descriptors nor memory, and gathers what every output must say about them. */
#ifndef DECODER_INPUT_INPUTS_H
#define DECODER_INPUT_INPUTS_H

#include <sys/stat.h>

#include "decoder/input/time_range.h"

#define DEFAULT_INPUT "mmrec.data"

/* The sampler of several profiles is the highest value that any of them has. */
enum sampler {
    SAMPLER_NONE,
    SAMPLER_PERF_EVENT,
    SAMPLER_TIMERS
};

/* Converts to and from the text of MM_FACT_SAMPLER. NULL is the name of SAMPLER_NONE. */
const char *sampler_name(enum sampler sampler);
enum sampler sampler_named(const char *name);

/* What a visit found out about the inputs as a whole. */
struct data_quality {
    struct unit unit; /* its strings last as long as the inputs */
    unsigned profiles;
    /* A process may have a profile for each period, or each part of a flight recorder. */
    unsigned repeated_processes;
    unsigned folded_processes; /* that have no profile, beside one for each profile of totals */
    uint64_t folded_threads;   /* likewise; 0 where threads were chosen */
    uint64_t most_threads;     /* with each such thread counted once; 0 if there are none */
    unsigned skipped;          /* further profiles, which do not have the chosen costs */
    unsigned empty_files;
    unsigned flawed_skips; /* skipped profiles that make the whole incomplete or invalid */
    uint64_t lost;
    uint64_t overwritten;
    uint64_t summed;     /* calls, instants and values past the size budget */
    uint64_t detail_end; /* with those: the earliest such time in any profile's own run */
    bool has_cut_sums;
    bool lacks_periods; /* --max-periods has removed the oldest of a recording's */
    bool lacks_totals;  /* see struct profile */
    bool is_incomplete;
    bool is_invalid;
    bool has_late_probes; /* so calls and their costs are lower bounds */
    uint64_t dropped;     /* functions: the most of any profile */
    struct sample_tally samples;
    enum sampler sampler;
    /* The samples beside the intervals are lost or incomplete. That is no fault of the intervals,
     * so it is not in `lost` and `is_incomplete`. */
    bool lacks_samples;
    struct time_range range; /* if the figures are of a part of the recording */
    struct range_tally range_tally;
};

/* The result's `samples` are those of the profile's latest pass. */
struct data_quality data_quality_of(const struct profile *profile);
static inline unsigned data_quality_count_processes(const struct data_quality *data_quality)
{
    return data_quality->profiles - data_quality->repeated_processes +
           data_quality->folded_processes;
}
/* `threads` is the sum over the profiles. */
static inline uint64_t data_quality_count_threads(const struct data_quality *data_quality,
                                                  uint64_t threads)
{
    return data_quality->folded_threads +
           (data_quality->most_threads ? MIN(threads, data_quality->most_threads) : threads);
}
/* Merges every member but `unit` and those two of repeated processes. */
void data_quality_merge(struct data_quality *data_quality, const struct data_quality *more);

struct input_file {
    const char *path;
    bool is_from_folder;
    struct source *source; /* stays open between visits only if single-shot, or a bundle */
    GError *failure;       /* why the file could not be opened */
    bool is_one_member;    /* of a bundle */
    unsigned member;
};

/* What a first look at the files found. The survey stops at the second file with the preferred sort
 * of costs. */
struct input_survey {
    unsigned file_count; /* of the inputs at that time */
    unsigned of_intervals;
    unsigned of_samples;
    unsigned of_phases;
    unsigned of_functions; /* which have exact counts and no intervals of their own */
    unsigned with_counts;  /* those, and the profiles of intervals that have exact counts too */
    bool has_counted_intervals, has_counted_phases; /* their times are not a clock's */
};

struct inputs {
    struct catalog catalog;
    struct cost_choice choice; /* set before the first visit; its text outlives the inputs */
    bool allows_mixed_units;
    /* Unless the choice says otherwise, visits read the sampler's profiles beside those of
     * intervals. Visits for a timeline always do. */
    bool shows_everything;
    bool is_skimmed;      /* the visitor reads few events, so files are not worth reading ahead */
    bool is_for_timeline; /* the units of times must agree, rather than those of costs */
    const char *option_in_time; /* an option that was given in seconds, so the unit must be ns */
    struct data_quality data_quality; /* of the latest visit */
    GPtrArray *warnings;              /* of the latest visit */
    bool lacks_periods;
    const char *standing_warning; /* or NULL; every later visit repeats it */

    GArray *files;
    struct input_survey survey;
    GPtrArray *thread_patterns;
    struct time_range range;
    struct timeline timeline; /* of `range` */
    unsigned placed_files;    /* how many files there were when `timeline` was made */
    GStringChunk *texts;
};

static inline struct input_file *inputs_file(const struct inputs *inputs, unsigned index)
{
    return &g_array_index(inputs->files, struct input_file, index);
}

/* Sets file->source, or else file->failure. The failure is kept, since a second try would find a
 * pipe empty and hide the cause. */
bool input_file_open(struct input_file *file);

void inputs_init(struct inputs *inputs);
void inputs_finish(struct inputs *inputs);

/* Adds the files that a user's word stands for: the file itself; a stem with a profile's extension
 * added; "-"; or a folder's profiles, sorted by name. */
bool inputs_add(struct inputs *inputs, const char *word, GError **error);
/* Adds just this profile, which another set of inputs is visiting. A file that is already loaded,
 * or that can be read only once, is shared; the two sets are then not to be visited at once.
 * The other set's range of time, if it has one, becomes the range of this set. */
void inputs_add_profile(struct inputs *inputs, const struct profile *profile);
/* Keeps only threads whose id is a pattern, or whose name matches one as a glob. */
void inputs_select_thread(struct inputs *inputs, const char *pattern);
/* Later visits see only this part of the inputs' timeline (timeline.h), and fail for a profile that
 * has no times. An interval or a wait is shortened to the range. It can be set again between
 * visits.
 */
void inputs_select_range(struct inputs *inputs, struct time_range range);
/* Whether the file that stat() described is one of the inputs. */
bool inputs_include_file(const struct inputs *inputs, const struct stat *status);

/* Whether a visit will meet more than one profile. One file may hold many, so this may load it. If
 * that fails, so will the visit. */
bool inputs_have_several_profiles(struct inputs *inputs);

/* Returns false, with *error or profile->error set, to end the visit. */
typedef bool profile_visitor(void *context, struct profile *profile, GError **error);

/* Opens each profile in turn, hands it to visitor, and closes it. */
bool inputs_visit(struct inputs *inputs, profile_visitor *visitor, void *context, GError **error);

void inputs_warn(struct inputs *inputs, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
