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

/* Sets a bit in *modes for each that the inputs offer. Intervals beside samples in one profile are
 * not found, as that takes reading its events. */
bool modes_survey(struct inputs *inputs, unsigned *modes, GError **error);
/* Changes the choice of inputs that were visited already. */
void inputs_choose_again(struct inputs *inputs, struct cost_choice choice);

#endif
