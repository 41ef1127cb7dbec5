/* The fuzzer's targets, and the checks that they share. Each runs in a scratch folder that holds
 * the files which seeds.py puts there, and aborts on a finding. */
#ifndef TESTS_FUZZ_TARGETS_H
#define TESTS_FUZZ_TARGETS_H

#include <stdbool.h>
#include <stdint.h>

#include "tests/fuzz/in_process.h"

#define INPUT "input"

typedef void target(const uint8_t *data, size_t size);

target fuzz_ring_file, fuzz_sums;
target fuzz_profile, fuzz_side_file, fuzz_baseline, fuzz_filters, fuzz_elf;
target fuzz_samples, fuzz_line_tables;
target fuzz_tracing_data, fuzz_eventheader, fuzz_jitdump, fuzz_symbol_lists;

/* Runs mmprof with the words of `command`, the last of which gets `ending` added. Whatever the
 * input, the status has to be a documented one, a failure explained, and the output well formed. */
void check_command(const char *command, const char *ending);

/* One of `count` choices, always the same for the same input. So no byte of a file is given up to
 * choose with, and any real file can be a seed. */
size_t choose(const uint8_t *data, size_t size, size_t count);
#define CHOOSE(data, size, choices) ((choices)[choose(data, size, G_N_ELEMENTS(choices))])

/* Tells libFuzzer of a result, such as a message. One that is new, digits aside, keeps its input.
 * In a build without coverage, this is all the guidance that there is. */
void note_outcome(const char *text);

#endif
