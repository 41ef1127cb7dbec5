/* Calls and USDT markers with values to capture. */
#include <stdint.h>
#include <sys/mman.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "probed.h"

#define SEMAPHORE(name) \
    volatile unsigned short shop_##name##_semaphore __attribute__((section(".probes")))
SEMAPHORE(sale);
SEMAPHORE(open);
SEMAPHORE(close);

struct pass {
    long number;
    const char *name;
    char tag[8];
    struct pass *next;
};

long takings = 77;
/* In a page that nothing has touched. */
static const char far_away[1 << 20] = {[1 << 19] = 'f', 'a', 'r'};

PROBED void p_pass(const struct pass *pass)
{
    sink += pass != NULL;
}
PROBED struct pass *p_next(const struct pass *pass)
{
    return pass->next;
}
PROBED const char *p_name(const struct pass *pass)
{
    return pass->name;
}
PROBED void p_text(const char *text)
{
    sink += text != NULL;
}
PROBED void p_numbers(int a, long b, int c, int d, int e, int f, int g)
{
    sink += a + (int)b + c + d + e + f + g;
}

PROBED void trade(int depth)
{
    DTRACE_PROBE1(shop, open, depth);
    if (depth)
        trade(depth - 1);
    else if (shop_sale_semaphore)
        DTRACE_PROBE4(shop, sale, depth - 5, "tea", takings, (uint8_t)200);
    DTRACE_PROBE(shop, close);
}

int main(int count, char **words)
{
    struct pass last = {-2, "emit", "late", NULL}, first = {1, "fold", "early", &last};
    p_pass(&first);
    p_pass(&last);
    sink += p_next(p_next(&first)) != NULL;
    sink += *p_name(&last);
    p_text(far_away + (1 << 19));
    for (int i = 1; i < count; i++)
        p_text(words[i]);
    p_text(NULL);
    p_numbers(-1, 1L << 40, 255, 4, 5, 6, -7);
    trade(count > 0);
    return 0;
}
