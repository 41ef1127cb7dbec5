#include "tools/record/counter_check.h"

#include <stdio.h>

#include "counters/counter.h"
#include "tools/record/base/message.h"
#include "tools/record/base/request.h"
#include "tools/record/exact/exact.h"

/* "cannot count NAME: CAUSE; FIX", or NULL. A counter that works may come with a warning. */
static char *find_obstacle(const char *name, char **warning)
{
    if (counter_is_exact(name)) {
        g_autofree char *cause = exact_find_obstacle();
        return cause ? g_strconcat("cannot count " MMREC_EXACT ": ", cause, NULL) : NULL;
    }
    char message[512];
    struct mmrec_counter counter;
    if (mmrec_counter_init(&counter, name, 0, message, sizeof message))
        return g_strdup(message);
    *warning = g_strdup(counter.warning);
    return NULL;
}

bool counter_check(const char *name, GError **error)
{
    g_autofree char *warning = NULL;
    g_autofree char *obstacle = find_obstacle(name, &warning);
    if (warning)
        say("%s", warning);
    return !obstacle || FAIL(error, ENOTSUP, "%s", obstacle);
}

void counter_check_list(void)
{
    static const char *const names[] = {
        MMREC_WALL_TIME,
        MMREC_EXACT,
        MMREC_INSTRUCTIONS,
        MMREC_INSTRUCTIONS_MINUS_IRQS,
        MMREC_INSTRUCTIONS_MINUS_R0420,
        "cycles",
        "cache-misses",
        "branch-misses",
        "page-faults",
        "task-clock",
        "context-switches",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *warning = NULL;
        g_autofree char *obstacle = find_obstacle(names[i], &warning);
        if (obstacle)
            printf("%-28s no: %s\n", names[i], strstr(obstacle, ": ") + 2);
        else
            printf("%-28s yes%s%s\n", names[i], warning ? ", but " : "", warning ? warning : "");
    }
    puts("Any other event that libpfm4 knows can be named too, such as "
         "perf::L1-DCACHE-LOAD-MISSES.");
}
