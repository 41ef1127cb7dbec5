#include "tools/record/exact/exact.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/exact/records.h"
#include "decoder/base/error.h"
#include "tools/record/base/engine.h"
#include "tools/record/base/installed_files.h"
#include "tools/record/base/message.h"
#include "tools/record/exact/hub.h"

/* The Valgrind tool is run directly: Valgrind's launcher is not needed, and Debian's changes the
 * environment. */

/* The caller frees the path. */
static char *launch_find_tool(GError **error)
{
    return installed_files_find(EXACT_TOOL_NAME, "counters/valgrind", X_OK, error);
}

/* The caller frees the words with g_strfreev. */
static char **launch_make_command(const char *tool, int hub, unsigned pins, bool selects_functions,
                                  char *const *command)
{
    static const char *const settings[] = {
        "--command-line-only=yes", /* no .valgrindrc, no VALGRIND_OPTS */
        "--quiet",
        "--vgdb=no",
        "--trace-children=yes",
        "--fair-sched=try", /* or a thread that spins may starve the one that it waits for */
    };
    GPtrArray *words = g_ptr_array_new();
    g_ptr_array_add(words, g_strdup(tool));
    g_ptr_array_add(words, g_strdup("--tool=" EXACT_TOOL_NAME));
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_ptr_array_add(words, g_strdup(settings[i]));
    g_ptr_array_add(words, g_strdup_printf("--max-threads=%d", EXACT_MOST_THREADS + 1));
    g_ptr_array_add(words, g_strdup_printf("--log-fd=%d", hub));
    g_ptr_array_add(words, g_strdup_printf("--pin=%u", pins));
    g_ptr_array_add(words, g_strdup_printf("--functions=%s", selects_functions ? "yes" : "no"));
    g_ptr_array_add(words, g_strdup("--"));
    for (; *command; command++)
        g_ptr_array_add(words, g_strdup(*command));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, FALSE);
}

/* The options and the engine */

enum {
    MOST_LOG_LINES = 12
};

/* In the order of enum exact_pin. */
static const char *const pin_names[] = {"binding", "clocks", "hashes", "joins",
                                        "lookups", "random", "stack"};
_Static_assert(EXACT_PIN_ALL + 1 == 1 << G_N_ELEMENTS(pin_names), "each has a name");

/* The pins that leave a program's results alone. */
#define DEFAULT_PINS (EXACT_PIN_HASHES | EXACT_PIN_JOINS | EXACT_PIN_LOOKUPS | EXACT_PIN_STACK)

static unsigned added_pins, removed_pins;

static gboolean read_pins(const char *option, const char *list, unsigned *pins, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (char **name = names; *name; name++) {
        unsigned named = g_ascii_strcasecmp(g_strstrip(*name), "all") == 0 ? EXACT_PIN_ALL : 0;
        for (size_t i = 0; i < G_N_ELEMENTS(pin_names); i++)
            if (g_ascii_strcasecmp(*name, pin_names[i]) == 0)
                named = 1U << i;
        if (!named)
            return FAIL(error, EINVAL,
                        "%s has \"%s\": use binding, clocks, hashes, joins, lookups, random, "
                        "stack or all",
                        option, *name);
        *pins |= named;
    }
    return TRUE;
}

static gboolean pin(const char *option, const char *list, void *unused, GError **error)
{
    (void)unused;
    if (!*list)
        return FAIL(error, EINVAL, "%s is empty: give clocks, random or all", option);
    return read_pins(option, list, &added_pins, error);
}

static gboolean unpin(const char *option, const char *list, void *unused, GError **error)
{
    (void)unused;
    return read_pins(option, list ? list : "all", &removed_pins, error);
}

void exact_add_options(GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"pin", 0, 0, G_OPTION_ARG_CALLBACK, (void *)pin,
         "With --counter exact: also fake clocks, random or all; keys are then guessable", "LIST"},
        {"no-pin", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, (void *)unpin,
         "With --counter exact: pin nothing, not even the seeds of hash tables", NULL},
        {"unpin", 0, 0, G_OPTION_ARG_CALLBACK, (void *)unpin,
         "The same for some of binding,clocks,hashes,joins,lookups,random,stack", "LIST"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

bool exact_has_pin_options(void)
{
    return added_pins || removed_pins;
}

/* `random` includes `hashes` and `binding` includes `lookups`, so naming the wider pin in either
 * option drops the narrower. */
static unsigned choose_pins(void)
{
    unsigned pins = DEFAULT_PINS | added_pins;
    if (added_pins & ~removed_pins & (EXACT_PIN_CLOCKS | EXACT_PIN_RANDOM))
        pins |= EXACT_PIN_BINDING;
    if ((pins | removed_pins) & EXACT_PIN_RANDOM)
        pins &= ~(unsigned)EXACT_PIN_HASHES;
    if ((pins | removed_pins) & EXACT_PIN_BINDING)
        pins &= ~(unsigned)EXACT_PIN_LOOKUPS;
    return pins & ~removed_pins;
}

static char *list_pins(unsigned pins)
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

struct exact_recording {
    char *tool;
    char *pinned;
    char **command; /* the user's, under the tool */
    struct hub hub;
    struct process_tree tree;
};

static void *check(const struct record_request *request, GError **error)
{
    g_autofree char *tool = launch_find_tool(error);
    struct exact_recording *counting = g_new0(struct exact_recording, 1);
    if (!tool || !hub_init(&counting->hub, error)) {
        g_free(counting);
        return NULL;
    }
    counting->tool = g_steal_pointer(&tool);
    counting->pinned = list_pins(choose_pins());
    if (request->includes)
        counting->tree.function_filter =
            function_filter_create(request->includes, request->excludes);
    return counting;
}

static bool prepare(void *state, struct session *session, GError **error)
{
    (void)error;
    struct exact_recording *counting = state;
    counting->tree.destination =
        (struct destination){.folder = session->folder,
                             .pinned = counting->pinned,
                             .max_size = session->request->probes.max_size};
    /* libmmrec finds the tool by itself, and the folder's name must not move a count. */
    unsetenv("MMREC_OUTPUT");
    unsetenv("MMREC_COUNTER");
    session->command = counting->command =
        launch_make_command(counting->tool, counting->hub.inherited, choose_pins(),
                            counting->tree.function_filter, session->command);
    return true;
}

static bool attach(void *state, struct session *session, GError **error)
{
    (void)error;
    struct exact_recording *counting = state;
    process_tree_init(&counting->tree, (uint32_t)session->process);
    hub_open(&counting->hub, &counting->tree);
    return true;
}

static void stop(void *state, const struct session *session)
{
    struct exact_recording *counting = state;
    hub_close(&counting->hub);
    process_tree_finish(&counting->tree, session->status);
}

static bool finish(void *state, struct session *session, GError **error)
{
    const struct exact_recording *counting = state;
    const struct process_tree *tree = &counting->tree;
    report_log(counting->hub.log->str, tree->has_unseen_ending || !tree->has_started);
    if (tree->destination.has_failed)
        return false;
    if (!tree->has_started && !WIFSIGNALED(session->status)) {
        session->status = 0; /* the status was Valgrind's, and says nothing of the command */
        return FAIL(error, ENOEXEC, "cannot count %s: " PROCESS_LIMITS,
                    session->request->command[0]);
    }
    if (tree->function_filter)
        function_filter_report(tree->function_filter);
    return true;
}

static void destroy(void *state)
{
    struct exact_recording *counting = state;
    function_filter_destroy(counting->tree.function_filter);
    hub_finish(&counting->hub);
    g_strfreev(counting->command);
    g_free(counting->pinned);
    g_free(counting->tool);
    g_free(counting);
}

const struct engine exact_engine = {
    .check = check,
    .prepare = prepare,
    .attach = attach,
    .stop = stop,
    .finish = finish,
    .destroy = destroy,
};
