#include "tools/mmprof/check/recipe.h"

#include "analyzers/gate/counted_run.h"
#include "analyzers/growth/growth.h"

#define NO_FOLDER "/nonexistent"

enum {
    LEAST_PADDING = 32, /* bytes */
    MOST_PADDING = 2048,
};

static const char *stored(const struct benchmark *baseline, enum condition condition)
{
    return baseline ? baseline->run.conditions[condition] : NULL;
}

static char *choose_globs(char *const *given, const char *condition)
{
    return given ? condition_join_globs(given) : g_strdup(condition);
}

/* Every function is counted anyway, and an interval for each call would only fill the disk. So a
 * glob that matches all is not passed on. Returns whether any glob was. */
static bool add_globs(GStrvBuilder *options, const char *option, const char *condition,
                      bool drops_all)
{
    g_auto(GStrv) globs = g_strsplit(condition ? condition : "", "\n", -1);
    bool has_added = false;
    for (char **glob = globs; *glob; glob++) {
        if (drops_all && glob_matches_all(*glob))
            continue;
        g_strv_builder_add_many(options, option, *glob, NULL);
        has_added = true;
    }
    return has_added;
}

/* `pinned` is a profile's list. mmrec adds pins of its own accord, so those that the list lacks are
 * taken away. */
static void repeat_pins(GStrvBuilder *options, const char *pinned)
{
    static const char *const usual[] = {"hashes", "joins", "lookups", "stack"};
    g_auto(GStrv) pins = g_strsplit(pinned, ",", -1);
    const char *const *list = (const char *const *)pins;
    if (*pinned && strcmp(pinned, "nothing") != 0)
        g_strv_builder_add_many(options, "--pin", pinned, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (!g_strv_contains(list, usual[i]))
            g_strv_builder_add_many(options, "--unpin", usual[i], NULL);
    if (!g_strv_contains(list, "binding") && !g_strv_contains(list, "lookups"))
        g_strv_builder_add_many(options, "--unpin", "binding", NULL);
}

static char **make_options(const struct recipe *recipe, const struct check_request *request,
                           const char *pinned)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_strv_builder_add_many(options, "--counter", "exact", NULL);
    if (add_globs(options, "--function", recipe->chosen, true))
        add_globs(options, "--exclude", recipe->excluded, false);
    if (request->pin && *request->pin)
        g_strv_builder_add_many(options, "--pin", request->pin, NULL);
    if (request->unpin)
        g_strv_builder_add_many(options, "--unpin", request->unpin, NULL);
    if (pinned && !request->pin && !request->unpin)
        repeat_pins(options, pinned);
    if (request->has_native_cpu)
        g_strv_builder_add(options, "--native-cpu");
    return g_strv_builder_end(options);
}

static char **pass_on(char **environment, const char *variable)
{
    g_auto(GStrv) parts = g_strsplit(variable, "=", 2);
    const char *value = parts[1] ? parts[1] : g_getenv(parts[0]);
    return value ? g_environ_setenv(environment, parts[0], value, true) : environment;
}

/* Loading a locale costs thousands of instructions, so a check repeats the baseline's. */
static char **make_environment(const struct check_request *request, const char *locale)
{
    static const char *const usual[] = {"PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH"};
    char **environment = g_strdupv((char *[]){NULL});
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        environment = pass_on(environment, usual[i]);
    /* Without HOME, a program asks the user database, which may load libraries. */
    environment = g_environ_setenv(environment, "HOME", NO_FOLDER, false);
    if (*locale)
        environment = g_environ_setenv(environment, "LANG", locale, true);
    for (char **variable = request->variables; variable && *variable; variable++)
        environment = pass_on(environment, *variable);
    return environment;
}

void recipe_init(struct recipe *recipe, const struct check_request *request,
                 const struct benchmark *baseline, char **command)
{
    const char *locale = baseline && baseline->locale && !request->options.updates
                             ? baseline->locale
                             : g_getenv("LANG");
    *recipe = (struct recipe){
        .command = g_strdupv(command),
        .locale = g_utf8_make_valid(locale ? locale : "", -1),
        .chosen = choose_globs(request->functions, stored(baseline, CONDITION_CHOSEN)),
    };
    if (recipe->chosen)
        recipe->excluded = choose_globs(request->excludes, stored(baseline, CONDITION_EXCLUDED));
    recipe->options = make_options(recipe, request, stored(baseline, CONDITION_PINNED));
    recipe->environment = make_environment(request, recipe->locale);
}

/* A word without a slash may be a subcommand that only happens to have a file's name. */
static bool names_file(char *const *command, size_t index)
{
    const char *word = command[index];
    return (strchr(word, '/') || (index && strchr(word, '.'))) &&
           g_file_test(word, G_FILE_TEST_IS_REGULAR);
}

/* Shares `bytes` among the words that name files: dir/name becomes dir/././name. */
static void pad_words(char **command, uint64_t bytes)
{
    uint64_t count = 0;
    for (size_t i = 0; command[i]; i++)
        count += names_file(command, i);
    for (size_t i = 0; count && command[i]; i++) {
        if (!names_file(command, i))
            continue;
        GString *word = g_string_new(command[i]);
        const char *slash = strrchr(command[i], '/');
        for (uint64_t added = 0; added < bytes / count; added += 2)
            g_string_insert(word, slash ? slash + 1 - command[i] : 0, "./");
        g_free(command[i]);
        command[i] = g_string_free(word, false);
    }
}

void recipe_pad(struct recipe *recipe, const struct run_start *baseline,
                const struct run_start *start)
{
    const uint64_t further = growth_of(baseline->path_bytes, start->path_bytes);
    const uint64_t bytes = MIN(LEAST_PADDING + further + further / 2, MOST_PADDING);
    pad_words(recipe->command, bytes);
    const char *path = g_environ_getenv(recipe->environment, "PATH");
    g_autoptr(GString) padded = g_string_new(NULL);
    while (padded->len < bytes)
        g_string_append(padded, NO_FOLDER ":");
    g_string_append(padded, path ? path : "/bin:/usr/bin");
    recipe->environment = g_environ_setenv(recipe->environment, "PATH", padded->str, true);
    for (unsigned i = 0; i < growth_of(baseline->variables, start->variables); i++) {
        g_string_printf(padded, "MMPROF_PADDING_%u", i);
        recipe->environment = g_environ_setenv(recipe->environment, padded->str, "1", true);
    }
}

void recipe_finish(struct recipe *recipe)
{
    g_strfreev(recipe->options);
    g_strfreev(recipe->command);
    g_strfreev(recipe->environment);
    g_free(recipe->locale);
    g_free(recipe->chosen);
    g_free(recipe->excluded);
}
