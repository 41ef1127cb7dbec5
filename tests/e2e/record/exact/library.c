/* A library that calls.c links, and also loads. */
#include "spin.h"

void in_library(long rounds)
{
    spin(rounds);
}
