/* Throws through probed functions, and throws again from a handler. */
#include "probed.h"

namespace p
{
PROBED void leaf()
{
    sink++;
}
struct guard {
    __attribute__((always_inline)) ~guard()
    {
        leaf();
    }
};
PROBED void thrower(int number)
{
    if (sink >= 0)
        throw number;
}
PROBED void cleaner()
{
    guard held;
    thrower(1);
    sink++;
}
PROBED void rethrower()
{
    try {
        cleaner();
    } catch (int) {
        leaf();
        throw;
    }
}
PROBED void catcher()
{
    try {
        rethrower();
    } catch (int number) {
        sink += number;
    }
    leaf();
    sink++;
}
} // namespace p

int main()
{
    p::catcher();
    p::catcher();
    printf("%d\n", sink);
}
