/* Throws through a destructor, and throws again from a handler. Then throws through inlined
 * functions. */
#include "traced.h"

namespace t
{
WHOLE void thrower(int number)
{
    SCOPE();
    if (sink >= 0)
        throw number;
}
} // namespace t

struct guard {
    __attribute__((always_inline)) ~guard()
    {
        t_leaf();
    }
};

namespace t
{
WHOLE void cleaner()
{
    SCOPE();
    guard held;
    thrower(1);
    sink++;
}

WHOLE void rethrower()
{
    SCOPE();
    try {
        cleaner();
    } catch (int) {
        t_leaf();
        throw;
    }
}

WHOLE void catcher()
{
    SCOPE();
    try {
        rethrower();
    } catch (int number) {
        sink += number;
    }
    t_leaf();
    sink++;
}

INLINED void deeper()
{
    SCOPE();
    thrower(2);
}

INLINED void attempt()
{
    SCOPE();
    deeper();
}

WHOLE void retry()
{
    SCOPE();
    for (volatile int i = 0; i < 2; i++) {
        try {
            attempt();
        } catch (int) {
            sink++;
        }
    }
}
} // namespace t

int main() // NOLINT(bugprone-exception-escape): catcher catches it
{
    t::catcher();
    t::catcher();
    t::retry();
    return finish();
}
