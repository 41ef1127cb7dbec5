/* The seed of the ELF target: a little of everything that is read from a binary. */
#if __has_include(<sys/sdt.h>)
#include <sys/sdt.h>
#else
#define DTRACE_PROBE4(...)
#endif

long table[8];
int cxx_function(int index, const short *place) __asm__("_ZN6parser5parseIiEET_PKs");
int rust_function(void) __asm__("_RNvCs1234_7mycrate3foo");
int d_function(void) __asm__("_D5small3fibFiZi");
int cold_part(void) __asm__("_D5small3fibFiZi.cold");

int cxx_function(int index, const short *place)
{
    DTRACE_PROBE4(specimen, mark, index, place[index], table[2], 7);
    return index + *place;
}

int rust_function(void)
{
    return 1;
}

int d_function(void)
{
    return 2;
}

int cold_part(void)
{
    return 3;
}

int other_name(void) __attribute__((weak, alias("_D5small3fibFiZi")));
