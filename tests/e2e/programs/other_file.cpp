/* The second user of shared_function.h. */
#include <mmrec.h>

static void earlier_scope()
{
    MMREC_SCOPE("other file");
}

#include "shared_function.h"

void call_from_other_file()
{
    earlier_scope();
    shared_function();
}
