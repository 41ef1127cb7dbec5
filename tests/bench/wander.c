/* Walks at random through a graph of 256 functions for some seconds, so that samples of it have
 * many different stacks, about 40 frames deep.
 *
 * usage: wander SECONDS */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
    FUNCTION_COUNT = 256,
    SHALLOWEST = 40,
    DEPTH_SPREAD = 40,
    ROUTE_COUNT = 4096,
};

typedef void function(unsigned depth, uint32_t route);
static function *const functions[FUNCTION_COUNT];

/* A route's low bits choose the first turns, and the rest follows from those. */
#define DEFINE(number)                                                                             \
    static void visit_##number(unsigned depth, uint32_t route)                                     \
    {                                                                                              \
        if (depth)                                                                                 \
            functions[(5 * 0x##number + 1 + (route & 1)) % FUNCTION_COUNT](depth - 1, route >> 1); \
        for (volatile int turn = 0; turn < 50; turn++)                                             \
            continue;                                                                              \
    }
#define LIST(number) visit_##number,
#define FOUR(each, high, a, b, c, d) each(high##a) each(high##b) each(high##c) each(high##d)
#define SIXTEEN(each, high)      \
    FOUR(each, high, 0, 1, 2, 3) \
    FOUR(each, high, 4, 5, 6, 7) FOUR(each, high, 8, 9, a, b) FOUR(each, high, c, d, e, f)
#define QUARTER(each, a, b, c, d) \
    SIXTEEN(each, a) SIXTEEN(each, b) SIXTEEN(each, c) SIXTEEN(each, d)
#define ALL(each)             \
    QUARTER(each, 0, 1, 2, 3) \
    QUARTER(each, 4, 5, 6, 7) QUARTER(each, 8, 9, a, b) QUARTER(each, c, d, e, f)

ALL(DEFINE)

static function *const functions[FUNCTION_COUNT] = {ALL(LIST)};

int main(int count, char **words)
{
    if (count != 2)
        return 2;
    const clock_t end = (clock_t)(strtod(words[1], NULL) * CLOCKS_PER_SEC);
    while (clock() < end)
        for (uint32_t route = 0; route < ROUTE_COUNT; route++)
            functions[0](SHALLOWEST + route % DEPTH_SPREAD, route * route % ROUTE_COUNT);
    return 0;
}
