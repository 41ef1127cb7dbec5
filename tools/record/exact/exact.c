/* The exact counter's options, and one recording from start to end. */
#include "tools/record/exact/exact.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "counters/exact_events.h"
#include "recorder/options.h"
#include "tools/record/command.h"
#include "tools/record/exact/hub.h"
#include "tools/record/exact/launch.h"
#include "tools/record/message.h"

enum {
    MOST_LOG_LINES = 12
};

/* In the order of enum exact_pin. */
static const char *const pin_names[] = {"binding", "clocks", "joins", "random", "stack"};
_Static_assert(EXACT_PIN_ALL + 1 == 1 << G_N_ELEMENTS(pin_names), "each has a name");

static unsigned pins = EXACT_PIN_ALL;

static gboolean unpin(const char *option, const char *list, void *unused, GError **error)
{
    (void)unused;
    if (!list) {
        pins = 0;
        return TRUE;
    }
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (char **name = names; *name; name++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(pin_names) && g_ascii_strcasecmp(g_strstrip(*name), pin_names[i]))
            i++;
        if (i == G_N_ELEMENTS(pin_names))
            return FAIL(error, EINVAL, "%s has \"%s\": use binding, clocks, joins, random or stack",
                        option, *name);
        pins &= ~(1U << i);
    }
    return TRUE;
}

void exact_add_options(GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"no-pin", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, (void *)unpin,
         "With --counter exact: give the program real clocks and randomness, and pin nothing",
         NULL},
        {"unpin", 0, 0, G_OPTION_ARG_CALLBACK, (void *)unpin,
         "The same for some of binding,clocks,joins,random,stack", "LIST"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

bool exact_is_unpinned(void)
{
    return pins != EXACT_PIN_ALL;
}

static char *list_pins(void)
{
    GString *list = g_string_new(pins ? "" : "nothing");
    for (size_t i = 0; i < G_N_ELEMENTS(pin_names); i++)
        if (pins & 1U << i)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", pin_names[i]);
    return g_string_free(list, FALSE);
}

char *exact_find_obstacle(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tool = launch_find_tool(&error);
    return tool ? NULL : g_strdup(error->message);
}

/* Valgrind's log is about its own workings, and has stack traces of crashes without symbols. It is
 * of use when a process has ended for no known reason. */
static void report_log(const char *log, bool is_wanted)
{
    static const char mark[] = "unhandled amd64-linux syscall: ";
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    for (const char *at = log; (at = strstr(at, mark));) {
        at += strlen(mark);
        long call = strtol(at, NULL, 10);
        if (g_hash_table_add(calls, GSIZE_TO_POINTER(call)))
            say("Valgrind does not know system call %ld, so the program got ENOSYS for it", call);
    }
    if (strstr(log, "--max-threads")) {
        say("a process had more than %d threads at once, which the exact counter cannot run",
            EXACT_MOST_THREADS);
        return;
    }
    g_auto(GStrv) lines = g_strsplit(is_wanted ? log : "", "\n", -1);
    for (size_t i = 0, said = 0; lines[i] && said < MOST_LOG_LINES; i++) {
        if (*lines[i]) {
            say("Valgrind said: %s", lines[i]);
            said++;
        }
    }
}

static int follow(struct run *run, struct hub *hub, pid_t child, const char *name, int *status)
{
    run_init(run, (uint32_t)child);
    hub_open(hub, run);
    *status = command_wait(child);
    hub_close(hub);
    run_finish(run, *status);
    report_log(hub->log->str, run->has_unseen_ending || !run->has_started);
    if (run->destination.has_failed)
        return EXIT_OWN_FAILURE;
    if (!run->has_started && !WIFSIGNALED(*status)) {
        say("cannot count %s: " PROCESS_LIMITS, name);
        return EXIT_OWN_FAILURE;
    }
    if (run->chooser)
        chooser_report(run->chooser);
    return 0;
}

int exact_record(const struct request *request, const char *folder, int *status)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *tool = launch_find_tool(&error), *pinned = list_pins();
    if (!tool)
        say("%s", error->message);
    struct hub hub;
    if (!tool || !hub_init(&hub))
        return EXIT_OWN_FAILURE;

    struct run run = {.destination = {.folder = folder, .pinned = pinned}};
    mmrec_options_read_environment(&run.destination.options);
    /* libmmrec finds the tool by itself, and the folder's name must not move a count. */
    unsetenv("MMREC_OUTPUT");
    unsetenv("MMREC_COUNTER");
    if (request->includes)
        run.chooser = chooser_create(request->includes, request->excludes);

    g_auto(GStrv) command =
        launch_make_command(tool, hub.inherited, pins, run.chooser, request->command);
    pid_t child;
    int failure = command_start(command, &child)
                      ? EXIT_OWN_FAILURE
                      : follow(&run, &hub, child, request->command[0], status);
    chooser_destroy(run.chooser);
    hub_finish(&hub);
    return failure;
}
