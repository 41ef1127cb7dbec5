/* An instrumented library for loader.c. */
#include <mmrec.h>

void work(void)
{
    for (int i = 0; i < 20000; i++) {
        MMREC_SCOPE("in plugin");
    }
}
