/* Asks malloc for known sizes from two callers. -DMARKED records them with scopes. */
#include <stdlib.h>

#ifdef MARKED
#include <mmrec.h>
#else
#define MMREC_FUNCTION()
#define MMREC_SCOPE_NUMBER(label, number)
#endif

static void *volatile block;

static void allocate(size_t size)
{
    MMREC_SCOPE_NUMBER("malloc", size);
    block = malloc(size);
    free(block);
}

__attribute__((noinline)) static void parse_token(void)
{
    MMREC_FUNCTION();
    allocate(32);
}

__attribute__((noinline)) static void parse_body(size_t size)
{
    MMREC_FUNCTION();
    allocate(size);
    parse_token();
    parse_token();
}

int main(int count, char **words)
{
    const size_t largest = count > 1 ? strtoul(words[1], NULL, 10) : 100;
    for (size_t size = 1; size <= largest; size++)
        parse_body(size);
    return 0;
}
