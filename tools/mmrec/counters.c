/* Tries counters, for the check before a run and for --list-counters. */
#include "tools/mmrec/counters.h"

#include <stdio.h>

#include "counters/counter.h"
#include "tools/mmrec/exact/exact.h"
#include "tools/mmrec/message.h"

bool counters_is_exact(const char *name)
{
    return name && g_ascii_strcasecmp(name, EXACT_COUNTER) == 0;
}

/* "cannot count NAME: CAUSE; FIX", or NULL. */
static char *find_obstacle(const char *name)
{
    if (counters_is_exact(name)) {
        g_autofree char *cause = exact_find_obstacle();
        return cause ? g_strconcat("cannot count " EXACT_COUNTER ": ", cause, NULL) : NULL;
    }
    char message[512];
    struct mmrec_counter counter;
    return mmrec_counter_init(&counter, name, 0, message, sizeof message) ? g_strdup(message)
                                                                          : NULL;
}

bool counters_check(const char *name)
{
    g_autofree char *obstacle = find_obstacle(name);
    if (obstacle)
        say("%s", obstacle);
    return !obstacle;
}

void counters_list(void)
{
    static const char *const names[] = {MMREC_WALL_TIME, EXACT_COUNTER};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *obstacle = find_obstacle(names[i]);
        printf("%-28s %s%s\n", names[i], obstacle ? "no: " : "yes",
               obstacle ? strstr(obstacle, ": ") + 2 : "");
    }
}
