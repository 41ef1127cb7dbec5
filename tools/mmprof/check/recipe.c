#include "tools/mmprof/check/recipe.h"

#include "analyzers/gate/counted_run.h"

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
    if (*locale)
        environment = g_environ_setenv(environment, "LANG", locale, true);
    for (char **variable = request->variables; variable && *variable; variable++)
        environment = pass_on(environment, *variable);
    return environment;
}

void recipe_init(struct recipe *recipe, const struct check_request *request,
                 const struct benchmark *baseline)
{
    const char *locale = baseline && baseline->locale && !request->options.updates
                             ? baseline->locale
                             : g_getenv("LANG");
    *recipe = (struct recipe){
        .locale = g_utf8_make_valid(locale ? locale : "", -1),
        .chosen = choose_globs(request->functions, stored(baseline, CONDITION_CHOSEN)),
    };
    if (recipe->chosen)
        recipe->excluded = choose_globs(request->excludes, stored(baseline, CONDITION_EXCLUDED));
    recipe->options = make_options(recipe, request, stored(baseline, CONDITION_PINNED));
    recipe->environment = make_environment(request, recipe->locale);
}

void recipe_finish(struct recipe *recipe)
{
    g_strfreev(recipe->options);
    g_strfreev(recipe->environment);
    g_free(recipe->locale);
    g_free(recipe->chosen);
    g_free(recipe->excluded);
}
