/* Spends its time in each library that is named, loading one where the last has been, then under a
 * call back from libc, and then in the vdso. Prints where each library's function was. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noipa))

static volatile long sink;

APART static int compare(const void *left, const void *right)
{
    for (int i = 0; i < 100000; i++)
        sink += i;
    return *(const int *)left - *(const int *)right;
}

APART static void sort(void)
{
    int numbers[] = {5, 3, 8, 1, 9, 2, 7, 4};
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
}

APART static void tell_time(void)
{
    for (int i = 0; i < 100000; i++)
        sink += time(NULL);
}

APART static void repeat(void (*work)(void))
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 40; clock() < end;)
        work();
}

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        void *library = dlopen(paths[i], RTLD_NOW);
        void *work = library ? dlsym(library, "work") : NULL;
        if (!work)
            return 1;
        printf("%p\n", work);
        repeat((void (*)(void))work);
        dlclose(library);
    }
    repeat(sort);
    repeat(tell_time);
    return 0;
}
