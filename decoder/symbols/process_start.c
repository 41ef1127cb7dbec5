/* Finds the dates of processes, from /proc and from those of a recording. */
#include "decoder/symbols/process_start.h"

#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define CLOCK_SLACK (2 * SECOND)
#define COPY_SLACK (SECOND * 24 * 60 * 60)

enum {
    NS_PER_US = 1000
};

int64_t birth_find_date(clockid_t clock, uint64_t time)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (g_get_real_time() - now.tv_sec * G_USEC_PER_SEC) * NS_PER_US - now.tv_nsec +
           (int64_t)time;
}

int64_t birth_read(uint32_t process)
{
    enum {
        START_FIELD = 20 /* in /proc/PID/stat, counted from the parenthesis that ends the name */
    };
    g_autofree char *path = g_strdup_printf("/proc/%u/stat", process), *text = NULL;
    const char *rest = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(rest ? rest : "", " ", 0);
    if (g_strv_length(fields) <= START_FIELD)
        return 0;
    const uint64_t tick = (uint64_t)(G_USEC_PER_SEC * NS_PER_US / sysconf(_SC_CLK_TCK));
    return birth_find_date(CLOCK_BOOTTIME, g_ascii_strtoull(fields[START_FIELD], NULL, 10) * tick);
}

/* When the recording began, if that was in this boot; or 0. A pipe has no dates, but one from a
 * running perf has samples that are no older than its reader. */
static int64_t find_beginning(const struct recording *recording, int64_t sampled)
{
    if (recording->ended)
        return recording->began <= recording->ended && recording_is_of_this_boot(recording)
                   ? recording->began
                   : 0;
    const int64_t reader = birth_read((uint32_t)getpid());
    const bool is_fresh =
        sampled >= reader - CLOCK_SLACK && sampled <= g_get_real_time() * NS_PER_US + CLOCK_SLACK;
    return is_fresh && (!recording->host.name || recording_is_of_this_system(recording)) ? reader
                                                                                         : 0;
}

int64_t birth_estimate(const struct recording *recording, uint32_t process, bool is_new)
{
    const int64_t sampled = birth_find_date(CLOCK_MONOTONIC, MIN(recording->time, INT64_MAX / 2));
    const int64_t began = find_beginning(recording, sampled);
    /* The dates of a copy say when it was made, and its side files may have been copied earlier. */
    if (!began)
        return is_new && recording->ended ? recording->ended - COPY_SLACK : 0;
    if (is_new)
        return began - CLOCK_SLACK;
    const int64_t running = birth_read(process);
    return (running && running <= began ? running : birth_find_date(CLOCK_BOOTTIME, 0)) -
           CLOCK_SLACK;
}
