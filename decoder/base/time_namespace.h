/* A time namespace shifts CLOCK_MONOTONIC for its processes, but not for perf events or BPF. */
#ifndef DECODER_BASE_TIME_NAMESPACE_H
#define DECODER_BASE_TIME_NAMESPACE_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* What to add to the kernel's monotonic time to get this process's, in nanoseconds. */
static inline int64_t time_namespace_offset(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL);
    char *rest = text ? strstr(text, "monotonic") : NULL;
    if (!rest)
        return 0;
    const int64_t seconds = g_ascii_strtoll(rest + strlen("monotonic"), &rest, 10);
    return seconds * 1000000000 + g_ascii_strtoll(rest, NULL, 10);
}

#endif
