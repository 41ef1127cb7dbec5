/* A small program with known calls, to be recorded in every way. -DMARKED gives it scopes. */
#ifdef MARKED
#include <mmrec.h>
#else
#define MMREC_FUNCTION()
#endif

#include <pthread.h>
#include <stdlib.h>

#ifndef STEPS
#define STEPS 1000
#endif

static volatile unsigned steps;
static void *volatile node;

__attribute__((noinline)) static void lex(void)
{
    MMREC_FUNCTION();
    for (int i = 0; i < STEPS; i++)
        steps++;
}

__attribute__((noinline)) static void parse(void)
{
    MMREC_FUNCTION();
    node = malloc(32);
    lex();
    lex();
    free(node);
}

int main(void)
{
    pthread_setname_np(pthread_self(), "main");
    for (int i = 0; i < 3; i++)
        parse();
}
