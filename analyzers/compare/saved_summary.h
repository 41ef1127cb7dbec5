/* Reads the JSON that `mmprof summarize` or measureme's `summarize` wrote. */
#ifndef ANALYZERS_COMPARE_SAVED_SUMMARY_H
#define ANALYZERS_COMPARE_SAVED_SUMMARY_H

#include "analyzers/compare/run.h"

/* Gives the run one program, without a title, from the file of the run's name. */
bool saved_summary_read(struct run *run, GError **error);

#endif
