/* Ends the run with a message when memory runs out. Left to themselves, GLib aborts, or recurses
 * until the stack overflows as it allocates its complaint, and json-c reports a syntax error. So
 * these stand in front of the C library's functions for the whole process.
 *
 * They are weak, and so give way to a static C library and to clang's sanitizers. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/mmprof/cli/invocation.h"
#include "tools/mmprof/cli/progress_line.h"

#define STAND_IN __attribute__((weak, visibility("default")))

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
} next;

/* The first allocation comes before any thread. An old dlsym() allocates, but can do without. */
static bool find_next(void)
{
    static volatile bool is_finding;
    if (G_LIKELY(next.posix_memalign) || is_finding)
        return !is_finding;
    is_finding = true;
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
    next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    is_finding = false;
    return true;
}

static void end_without_memory(void)
{
    static const char message[] =
        "mmprof: out of memory; allow it more, or read less: fewer inputs, or one --thread\n";
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_ending))
        pause();
    output_file_remove_unfinished();
    progress_line_stop();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_ERROR);
}

static void *checked(void *memory, bool is_empty)
{
    if (!memory && !is_empty)
        end_without_memory();
    return memory;
}

STAND_IN void *malloc(size_t size)
{
    return find_next() ? checked(next.malloc(size), size == 0) : NULL;
}

STAND_IN void *calloc(size_t nmemb, size_t size)
{
    return find_next() ? checked(next.calloc(nmemb, size), nmemb == 0 || size == 0) : NULL;
}

STAND_IN void *realloc(void *ptr, size_t size)
{
    return find_next() ? checked(next.realloc(ptr, size), size == 0) : NULL;
}

STAND_IN int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    const int error = find_next() ? next.posix_memalign(memptr, alignment, size) : ENOMEM;
    if (error == ENOMEM)
        end_without_memory();
    return error;
}

#endif
