/* A library with a constructor. */
#include "probed.h"

PROBED void p_plugin(void)
{
#ifdef REBUILT
    printf("%lx\n", 0x1122334455667788 + sink);
#endif
    sink = sink * 5 + 3;
}
PROBED __attribute__((constructor)) void p_constructor(void)
{
    sink += 4;
}
