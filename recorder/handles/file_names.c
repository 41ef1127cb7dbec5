#include "recorder/handles/file_names.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "recorder/format/format.h"
#include "recorder/lanes/options.h"
#include "recorder/os/system.h"

enum {
    MOST_NAMESAKES = 10000,
    PATH_SIZE = PATH_MAX + NAME_MAX + 2,
};

int mmrec_create_named(const char *folder, const char *program, uint64_t process_id,
                       mmrec_creator *create, void *context)
{
    char *path = mmrec_system_map(PATH_SIZE); /* a signal handler's stack may be small */
    if (!path)
        return -ENOMEM;
    const char *slash = strrchr(program, '/');
    int error = -EEXIST;
    for (int namesake = 1; error == -EEXIST && namesake <= MOST_NAMESAKES; namesake++) {
        char number[16] = "";
        if (namesake > 1)
            snprintf(number, sizeof number, "-%d", namesake);
        snprintf(path, PATH_SIZE, "%s/%.*s-%" PRIu64 "%s" MM_EXTENSION, folder, MM_LONGEST_PROGRAM,
                 slash ? slash + 1 : program, process_id, number);
        error = create(context, path);
    }
    mmrec_system_unmap(path, PATH_SIZE);
    return error;
}

struct opening {
    struct mmrec_profiler **profiler;
    const struct mmrec_options *options;
};

static int open_at(void *context, const char *path)
{
    const struct opening *opening = context;
    return mmrec_profiler_open(opening->profiler, path, opening->options);
}

int mmrec_profiler_open_in(struct mmrec_profiler **profiler, const char *folder,
                           const struct mmrec_options *options)
{
    *profiler = NULL;
    int error = mmrec_create_named(folder, options->program, options->process_id, open_at,
                                   &(struct opening){profiler, options});
    return error == -ENOMEM ? mmrec_options_fail(options, error, "cannot record to", folder)
                            : error;
}
