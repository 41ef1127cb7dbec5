/* A library for busy.c to load. It is built twice, so that two functions take turns at one
 * address. */
#include "tests/e2e/decoder/perf/spin.h"

#ifndef SPINNER_NAME
#define SPINNER_NAME in_first_library
#endif

SPINNER(SPINNER_NAME, 15)

void run(void);

void run(void)
{
    SPINNER_NAME();
}
