/* Drives a live resolver as the sampler does. Each line of input is a verb, a process id, three
 * numbers and perhaps a path, and gets one line in answer. The parts of a location are separated by
 * tabs: its module, its address, and each frame's function, file, line and first line. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "decoder/symbols/resolver.h"

static void print_location(const struct location *location)
{
    if (!location)
        return;
    printf("%s\t%" PRIu64, location->module ? location->module : "", location->address);
    for (uint32_t i = 0; i < location->frame_count; i++) {
        const struct source_frame *frame = &location->frames[i];
        printf("\t%s\t%s\t%u\t%u", frame->function, frame->file ? frame->file : "", frame->line,
               frame->first_line);
    }
}

static void obey(struct resolver *resolver, const char *verb, uint32_t process,
                 const uint64_t *numbers, const char *path)
{
    struct space *space = resolver_space(resolver, process);
    if (g_str_equal(verb, "map")) {
        const int descriptor = open(path, O_RDONLY);
        const struct mapping mapping = {numbers[0], numbers[1], numbers[2], .path = path};
        resolver_map_open(resolver, space, &mapping, descriptor);
        close(descriptor);
    } else if (g_str_equal(verb, "fork")) {
        resolver_fork(resolver, space, resolver_space(resolver, (uint32_t)numbers[0]), numbers[1]);
    } else if (g_str_equal(verb, "forget")) {
        resolver_forget(resolver, process);
    } else if (g_str_equal(verb, "locate")) {
        print_location(resolver_locate(resolver, space, 0, numbers[0], numbers[1]));
    } else if (g_str_equal(verb, "jit")) {
        print_location(resolver_locate_jit(resolver, process, numbers[1], numbers[0]));
    } else if (g_str_equal(verb, "warnings")) {
        const GPtrArray *warnings = resolver_warnings(resolver);
        for (guint i = 0; i < warnings->len; i++)
            printf("%s%s", i ? "\t" : "", (const char *)warnings->pdata[i]);
    }
}

int main(void)
{
    struct resolver *resolver = resolver_create_live();
    char line[PATH_MAX], verb[16];
    while (fgets(line, sizeof line, stdin)) {
        uint32_t process;
        uint64_t numbers[3];
        int used;
        if (sscanf(line, "%15s %u %" SCNu64 " %" SCNu64 " %" SCNu64 " %n", verb, &process,
                   &numbers[0], &numbers[1], &numbers[2], &used) != 5)
            return 1;
        obey(resolver, verb, process, numbers, g_strchomp(line + used));
        putchar('\n');
        fflush(stdout);
    }
    resolver_destroy(resolver);
    return 0;
}
