#include "tools/record/exact/exact.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/exact/records.h"
#include "decoder/base/error.h"
#include "tools/record/base/engine.h"
#include "tools/record/base/installed_files.h"
#include "tools/record/base/message.h"
#include "tools/record/exact/channels.h"

/* The options */

/* In the order of enum exact_setting. */
static const char *const pin_names[] = {"binding", "clocks", "hashes", "joins",
                                        "lookups", "random", "stack"};
_Static_assert(EXACT_PIN_ALL + 1 == 1 << G_N_ELEMENTS(pin_names), "each has a name");

/* The pins that leave a program's results alone. */
#define DEFAULT_PINS (EXACT_PIN_HASHES | EXACT_PIN_JOINS | EXACT_PIN_LOOKUPS | EXACT_PIN_STACK)

static unsigned added_pins, removed_pins;
static gboolean has_native_cpu, has_no_stacks;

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
        {"no-stacks", 0, 0, G_OPTION_ARG_NONE, &has_no_stacks,
         "With --counter exact: merge all stacks, for a faster run and a smaller file", NULL},
        {"native-cpu", 0, 0, G_OPTION_ARG_NONE, &has_native_cpu,
         "With --counter exact: show the program this machine's processor, not x86-64-v3", NULL},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

bool exact_has_options(void)
{
    return added_pins || removed_pins || has_native_cpu || has_no_stacks;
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

/* The engine */

/* The caller frees the path. */
static char *find_translator(GError **error)
{
    return installed_files_find(EXACT_TOOL_NAME, "counters/translator", X_OK, error);
}

char *exact_find_obstacle(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *translator = find_translator(&error);
    return translator ? NULL : g_strdup(error->message);
}

struct exact_recording {
    char *translator;
    char *pinned;
    char **command; /* the user's, under the translator */
    struct destination destination;
    struct channels channels;
    bool has_started; /* some process has reported */
};

static void *check(const struct record_request *request, GError **error)
{
    g_autofree char *translator = find_translator(error);
    struct exact_recording *counting = g_new0(struct exact_recording, 1);
    if (!translator || !channels_init(&counting->channels, error)) {
        g_free(counting);
        return NULL;
    }
    counting->translator = g_steal_pointer(&translator);
    counting->pinned = list_pins(choose_pins());
    counting->channels.destination = &counting->destination;
    counting->channels.files = function_tables_create(request->includes, request->excludes);
    return counting;
}

/* Whether execvp would hand the file to the shell. */
static bool is_bare_script(const char *path)
{
    char head[4] = "";
    FILE *file = fopen(path, "re");
    const bool is_bare = file && fread(head, 1, sizeof head, file) > 0 &&
                         memcmp(head, "#!", 2) != 0 && memcmp(head, "\177ELF", 4) != 0;
    if (file)
        fclose(file);
    return is_bare;
}

/* The caller frees the words with g_strfreev. */
static char **wrap_command(const struct exact_recording *counting, char **command)
{
    g_autofree char *found = strchr(command[0], '/') ? NULL : g_find_program_in_path(command[0]);
    g_autofree char *channel = g_strdup_printf("%d", counting->channels.inherited);
    g_autofree char *settings =
        g_strdup_printf("%u", choose_pins() | (has_native_cpu ? EXACT_NATIVE_CPU : 0) |
                                  (has_no_stacks ? EXACT_NO_STACKS : 0));
    const char *path = found ? found : command[0];
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, counting->translator, channel, settings, NULL);
    if (is_bare_script(path))
        g_strv_builder_add_many(words, "/bin/sh", "/bin/sh", path, NULL);
    else
        g_strv_builder_add_many(words, path, command[0], NULL);
    while (*++command)
        g_strv_builder_add(words, *command);
    return g_strv_builder_end(words);
}

static void add_fact(GPtrArray *facts, const char *key, char *text)
{
    g_ptr_array_add(facts, g_strdup(key));
    g_ptr_array_add(facts, text);
}

/* The gate compares the globs, and allows for what longer paths and more variables cost. */
static GPtrArray *describe_start(const struct record_request *request)
{
    GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
    if (request->includes)
        add_fact(facts, "chosen_functions", g_strjoinv("\n", request->includes));
    if (request->includes && request->excludes)
        add_fact(facts, "excluded_functions", g_strjoinv("\n", request->excludes));
    g_autofree char *folder = g_get_current_dir();
    const char *const paths[] = {folder, getenv("PATH"), getenv("HOME"), getenv("TMPDIR"),
                                 getenv("LD_LIBRARY_PATH")};
    size_t bytes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        bytes += paths[i] ? strlen(paths[i]) : 0;
    /* Twice, so that the sum changes when a part of a path moves from the folder to a word. */
    for (char **word = request->command; *word; word++)
        bytes += strchr(*word, '/') ? 2 * strlen(*word) : 0;
    add_fact(facts, "path_bytes", g_strdup_printf("%zu", bytes));
    add_fact(facts, "variables", g_strdup_printf("%u", g_strv_length(environ)));
    return facts;
}

static bool prepare(void *state, struct session *session, GError **error)
{
    (void)error;
    struct exact_recording *counting = state;
    counting->destination = (struct destination){.folder = session->folder,
                                                 .pinned = counting->pinned,
                                                 .max_size = session->request->probes.max_size};
    /* libmmrec finds the translator by itself, and the folder's name must not move a count. */
    unsetenv("MMREC_OUTPUT");
    unsetenv("MMREC_COUNTER");
    counting->destination.facts = describe_start(session->request);
    session->command = counting->command = wrap_command(counting, session->command);
    return true;
}

static bool attach(void *state, struct session *session, GError **error)
{
    (void)error;
    struct exact_recording *counting = state;
    counting->channels.writer =
        profile_writer_create(&counting->destination, (uint32_t)session->process);
    channels_open(&counting->channels);
    return true;
}

static void stop(void *state, const struct session *session)
{
    struct exact_recording *counting = state;
    channels_close(&counting->channels);
    counting->has_started = profile_writer_finish(counting->channels.writer, session->status);
}

static bool finish(void *state, struct session *session, GError **error)
{
    const struct exact_recording *counting = state;
    if (counting->destination.has_failed)
        return false;
    if (!counting->has_started && !WIFSIGNALED(session->status)) {
        session->status = 0; /* the status was the translator's, and says nothing of the command */
        return FAIL(error, ENOEXEC, "cannot count %s: " PROCESS_LIMITS,
                    session->request->command[0]);
    }
    function_tables_report(counting->channels.files);
    return true;
}

static void destroy(void *state)
{
    struct exact_recording *counting = state;
    function_tables_destroy(counting->channels.files);
    channels_finish(&counting->channels);
    g_strfreev(counting->command);
    g_clear_pointer(&counting->destination.facts, g_ptr_array_unref);
    g_free(counting->pinned);
    g_free(counting->translator);
    g_free(counting);
}

const struct engine exact_engine = {
    .subject = "exact counts",
    .check = check,
    .prepare = prepare,
    .attach = attach,
    .stop = stop,
    .finish = finish,
    .destroy = destroy,
};
