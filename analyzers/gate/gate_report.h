/* Writes the gate's verdict for people: on a terminal, and as Markdown for a pull request. */
#ifndef ANALYZERS_GATE_GATE_REPORT_H
#define ANALYZERS_GATE_GATE_REPORT_H

#include "analyzers/gate/gate.h"
#include "analyzers/text/writer.h"

/* People are shown the first labels that moved. Programs get every label. */
typedef void gate_format(struct writer *writer, const struct gate *gate);

gate_format gate_write_terminal;
gate_format gate_write_markdown;

/* What the formats for programs share with these. */

struct table gate_lay_out_labels(const struct gate *gate, GArray *findings);
struct table gate_lay_out_totals(const struct gate *gate, GArray *findings);
/* The lines that grew in a benchmark that regressed. The caller frees the array. */
GArray *gate_list_lines(const struct gate *gate, const struct judgement *judgement);
/* The sentence on a benchmark that regressed or was refused. */
void text_add_failure(GString *out, const struct judgement *judgement);

#endif
