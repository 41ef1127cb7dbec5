/* Which of a file's functions -f and -x leave to be recorded. Only mmrec knows their names. */
#ifndef MMREC_HOOKS_FUNCTION_FILTER_H
#define MMREC_HOOKS_FUNCTION_FILTER_H

#include <stdbool.h>

#include "recorder/hooks/protocol.h"

struct mmrec_choice {
    bool records_by_default;
    uint32_t exception_count;
    uint64_t *exceptions;
};

/* Takes the value of MMREC_HOOKS_VARIABLE, which the program may change later. */
void mmrec_choice_set_up(const char *setting);

/* False means that mmrec did not answer, and that all is chosen. Call it shielded. */
bool mmrec_choice_init(struct mmrec_choice *choice, const struct mmrec_code_file *file);

bool mmrec_choice_includes(const struct mmrec_choice *choice, uint64_t address);

#endif
