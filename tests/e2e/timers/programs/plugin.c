/* A library that works while it is loaded, and when it is called. */
#include "burn.h"

BURNER(NAME)

__attribute__((constructor)) static void load(void)
{
    NAME(30);
}
