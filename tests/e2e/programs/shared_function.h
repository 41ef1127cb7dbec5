/* An inline function with scopes, for two files whose __COUNTER__ differs at this point. */
#ifndef TESTS_SHARED_FUNCTION_H
#define TESTS_SHARED_FUNCTION_H

#include <mmrec.h>

__attribute__((always_inline)) inline void shared_function()
{
    MMREC_SCOPE("shared outer");
    MMREC_SCOPE("shared inner");
}

void call_from_other_file();

#endif
