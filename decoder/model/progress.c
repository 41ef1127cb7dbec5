#include "decoder/model/progress.h"

#include <sys/stat.h>

struct progress *watched_progress;

uint64_t progress_size_of(const char *path)
{
    struct stat status;
    if (!watched_progress || stat(path, &status) != 0 || status.st_size <= 0)
        return 1;
    return (uint64_t)status.st_size;
}

void progress_begin_pass(uint64_t total)
{
    if (!watched_progress)
        return;
    watched_progress->done = 0;
    watched_progress->total = total;
    watched_progress->passes++;
}

void progress_reach(struct progress_share *share, double fraction)
{
    if (!watched_progress || !share)
        return;
    uint64_t done = (uint64_t)((double)share->size * fraction);
    watched_progress->done += done - share->done;
    share->done = done;
}
