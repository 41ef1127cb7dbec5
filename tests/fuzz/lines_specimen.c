/* The seed of the target for line tables: calls inlined two deep, in several ranges and files. */
#line 1 "include/clamp.h"
static inline __attribute__((always_inline)) int least(int left, int right)
{
    return left < right ? left : right;
}

static inline __attribute__((always_inline)) int clamp(const volatile int *value)
{
    return __builtin_expect(*value < 0, 0) ? *value * 3 : least(*value, 255);
}

#line 1 "src/draw.c"
int draw(const volatile int *pixels, int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += clamp(&pixels[i]);
    return least(sum, count);
}
