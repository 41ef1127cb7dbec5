/* The kinds of cost that the page can switch between, as --cpu, --wall, --intervals and --functions
 * choose them. */
#ifndef ANALYZERS_REPORT_MODES_H
#define ANALYZERS_REPORT_MODES_H

#include "analyzers/compare/run.h"

enum cost_mode {
    MODE_CPU,
    MODE_WALL,
    MODE_INTERVALS,
    MODE_FUNCTIONS,
    MODE_COUNT /* also stands for all that a timeline shows */
};

/* Ended by NULL. */
extern const char *const mode_names[MODE_COUNT + 1];

/* The mode of costs that were read with `choice`. */
enum cost_mode mode_of(enum cost_source source, const struct cost_choice *choice);
/* `choice`, but for another mode. */
struct cost_choice mode_choose(enum cost_mode mode, const struct cost_choice *choice);

/* The modes that some profiles offer. All zero is empty. */
struct mode_survey {
    unsigned modes; /* a bit for each */
    bool lacks_waits;
};

/* Intervals beside samples in one profile are not found, as that takes reading its events. */
void mode_survey_add(struct mode_survey *survey, const struct profile *profile);
/* Adds every profile of the inputs, whatever their choice. */
bool mode_survey_add_inputs(struct mode_survey *survey, struct inputs *inputs, GError **error);

/* Gives new inputs the costs, the threads and the range of others. */
void inputs_copy_choices(struct inputs *inputs, const struct inputs *model);
/* Changes the choice of inputs that were visited already, to one that mode_choose() made of it. */
void inputs_choose_again(struct inputs *inputs, struct cost_choice choice);

#endif
