/* A library that works while it is loaded, and when it is called. */
#include "burn.h"

#ifndef LOAD_TIME
#define LOAD_TIME 30
#endif

BURNER(NAME)

__attribute__((constructor)) static void load(void)
{
    NAME(LOAD_TIME);
}
