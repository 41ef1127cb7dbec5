/* Writes the gate's verdict. For people: on a terminal, and as Markdown for a pull request. For
 * programs: JSON, JUnit XML, and the JSON that Bencher reads. */
#ifndef ANALYZERS_GATE_GATE_REPORT_H
#define ANALYZERS_GATE_GATE_REPORT_H

#include "analyzers/gate/gate.h"
#include "analyzers/text/writer.h"

/* People are shown the first `top` labels that moved. Programs get every label. */
typedef void gate_format(struct writer *writer, const struct gate *gate, size_t top);

gate_format gate_write_terminal;
gate_format gate_write_markdown;
gate_format gate_write_json;
gate_format gate_write_junit;
gate_format gate_write_bencher;

#endif
