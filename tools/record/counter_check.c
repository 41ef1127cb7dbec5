#include "tools/record/counter_check.h"

#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters/core_kinds.h"
#include "counters/counter.h"
#include "tools/record/base/message.h"
#include "tools/record/base/request.h"
#include "tools/record/exact/exact.h"

struct verdict {
    char *obstacle; /* "cannot count NAME: CAUSE; FIX", or NULL */
    const char *warning;
    char *pinning; /* the advice for a program that may run on several kinds of cores, or NULL */
};

static void verdict_finish(struct verdict *verdict)
{
    g_free(verdict->obstacle);
    g_free(verdict->pinning);
}

#define VERDICT __attribute__((cleanup(verdict_finish))) struct verdict

static char *try_here(const char *name, const char **warning)
{
    char message[1024];
    struct mmrec_counter counter;
    if (mmrec_counter_init(&counter, name, 0, message, sizeof message))
        return g_strdup(message);
    *warning = counter.warning;
    return NULL;
}

static char *try_on(const struct mmrec_core_kind *kind, const char *name, const char **warning)
{
    cpu_set_t allowed, chosen;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return try_here(name, warning);
    chosen = allowed;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (!mmrec_core_kind_has(kind, (int)cpu))
            CPU_CLR(cpu, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
    char *obstacle = try_here(name, warning);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return obstacle;
}

/* On a hybrid processor, the outcome must not depend on where mmrec happens to be running. */
static void try_each_kind(const struct mmrec_core_kinds *kinds, const char *name,
                          struct verdict *verdict)
{
    const struct mmrec_core_kind *working = NULL;
    unsigned tried = 0;
    for (const struct mmrec_core_kind *kind = kinds->kinds; kind < kinds->kinds + kinds->count;
         kind++) {
        if (!mmrec_core_kind_is_allowed(kind))
            continue;
        tried++;
        g_autofree char *obstacle = try_on(kind, name, &verdict->warning);
        if (!obstacle && !working)
            working = kind;
        if (!verdict->obstacle)
            verdict->obstacle = g_steal_pointer(&obstacle);
    }
    if (working && verdict->obstacle) {
        g_free(verdict->obstacle);
        verdict->obstacle = g_strdup_printf("cannot count %s: only some kinds of cores of this "
                                            "processor count it; put `taskset -c %s` before mmrec",
                                            name, working->cpus);
    } else if (working && tried > 1) {
        verdict->pinning = g_strdup_printf("scopes and hooks count on one kind of core; put "
                                           "`taskset -c %s` before mmrec",
                                           working->cpus);
    }
}

static struct verdict try_counter(const char *name)
{
    struct verdict verdict = {0};
    if (counter_is_exact(name)) {
        g_autofree char *cause = exact_find_obstacle();
        verdict.obstacle =
            cause ? g_strconcat("cannot count " MMREC_EXACT ": ", cause, NULL) : NULL;
        return verdict;
    }
    struct mmrec_perf_events events;
    struct mmrec_core_kinds kinds = {0};
    if (name && *name && g_ascii_strcasecmp(name, MMREC_WALL_TIME) != 0 &&
        mmrec_perf_events_encode(name, &events, NULL, 0) == 0)
        mmrec_core_kinds_read(&kinds, &events);
    if (kinds.count)
        try_each_kind(&kinds, name, &verdict);
    else
        verdict.obstacle = try_here(name, &verdict.warning);
    return verdict;
}

/* After an exec, a user other than root has only the ambient capabilities. */
static struct verdict try_without_privileges(const char *name)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct own[_LINUX_CAPABILITY_U32S_3] = {{0}};
    struct __user_cap_data_struct inherited[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, own) != 0)
        return try_counter(name);
    memcpy(inherited, own, sizeof own);
    for (unsigned number = 0; number < 32 * G_N_ELEMENTS(own); number++)
        if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, number, 0, 0) != 1)
            inherited[number / 32].effective &= ~(1U << number % 32);
    syscall(SYS_capset, &header, inherited);
    const struct verdict verdict = try_counter(name);
    syscall(SYS_capset, &header, own);
    return verdict;
}

static const char *cause_in(const char *obstacle)
{
    return strstr(obstacle, ": ") + 2;
}

bool counter_check(const char *name, GError **error)
{
    VERDICT verdict = try_counter(name);
    if (verdict.warning)
        say("%s", verdict.warning);
    return !verdict.obstacle || FAIL(error, ENOTSUP, "%s", verdict.obstacle);
}

bool counter_check_for_command(const char *name, GError **error)
{
    VERDICT verdict = geteuid() ? try_without_privileges(name) : try_counter(name);
    if (verdict.pinning)
        say("%s", verdict.pinning);
    return !verdict.obstacle ||
           FAIL(error, EPERM,
                "cannot count %s: the program opens the counter itself, without mmrec's "
                "privileges, and %s",
                name, cause_in(verdict.obstacle));
}

static void list_counter(const char *name)
{
    VERDICT verdict = try_counter(name);
    if (verdict.obstacle) {
        printf("%-28s no: %s\n", name, cause_in(verdict.obstacle));
        return;
    }
    const char *invoker = getenv("SUDO_UID");
    const bool is_root_s = !geteuid() && (!invoker || strcmp(invoker, "0") == 0);
    VERDICT of_command = is_root_s ? (struct verdict){0} : try_without_privileges(name);
    printf("%-28s yes", name);
    if (of_command.obstacle)
        printf(", but not for scopes and hooks: %s", cause_in(of_command.obstacle));
    else if (verdict.pinning || verdict.warning)
        printf(", but %s", verdict.pinning ? verdict.pinning : verdict.warning);
    putchar('\n');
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
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        list_counter(names[i]);
    puts("Any other event that libpfm4 knows can be named too, such as "
         "perf::L1-DCACHE-LOAD-MISSES.");
}
