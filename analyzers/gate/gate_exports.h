/* Writes the gate's verdict for programs. */
#ifndef ANALYZERS_GATE_GATE_EXPORTS_H
#define ANALYZERS_GATE_GATE_EXPORTS_H

#include "analyzers/gate/gate_report.h"

gate_format gate_write_json;
gate_format gate_write_junit;
/* Versions 0 and 1 of the Bencher Metric Format. */
gate_format gate_write_bencher;
gate_format gate_write_bencher_v1;
/* The terminal's report, and then an annotation for each benchmark that failed. */
gate_format gate_write_github;
/* GitLab's code quality report. */
gate_format gate_write_gitlab;

#endif
