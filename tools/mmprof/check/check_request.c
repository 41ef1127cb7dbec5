#include "tools/mmprof/check/check_request.h"

enum {
    USUAL_TOP = 10
};

const char *const check_formats[] = {"table",  "markdown", "junit",      "json", "github",
                                     "gitlab", "bencher",  "bencher-v1", NULL};

/* The options that are text until they have been parsed. */
struct check_words {
    char *threshold;
    char *floor;
    char *top;
    char *name;
    char **limits;
    char **ignores;
    char **benches;
    char **reports;
    char **command;
    gboolean updates;
    gboolean migrates;
};

static void check_words_finish(struct check_words *words)
{
    g_free(words->threshold);
    g_free(words->floor);
    g_free(words->top);
    g_free(words->name);
    g_strfreev(words->limits);
    g_strfreev(words->ignores);
    g_strfreev(words->benches);
    g_strfreev(words->reports);
    g_strfreev(words->command);
}

/* Takes a command after "--" off the words. A folder or a profile there is a run, as it is for
 * every verb. */
static char **take_command(char **words)
{
    while (*words && strcmp(*words, "--") != 0)
        words++;
    const char *first = *words ? words[1] : NULL;
    if (!first || strcmp(first, "-") == 0 || g_str_has_suffix(first, ".mm_profdata"))
        return NULL;
    g_autofree char *program = strchr(first, '/') ? NULL : g_find_program_in_path(first);
    if (!program && g_file_test(first, G_FILE_TEST_IS_DIR))
        return NULL;
    char **command = g_strdupv(words + 1);
    for (; *words; words++)
        g_clear_pointer(words, g_free);
    return command;
}

/* -f is --format, as for every verb. With a command, it also takes mmrec's globs. */
static void read_globs_as_mmrec_does(char **words, bool has_command)
{
    for (char **word = words; *word; word++)
        has_command |= g_str_has_prefix(*word, "--bench");
    for (; has_command && words[0] && words[1]; words++) {
        if (strcmp(*words, "-f") == 0 &&
            !option_parse_choice("-f", words[1], check_formats, &(unsigned){0}, NULL)) {
            g_free(*words);
            *words = g_strdup("--function");
        }
    }
}

static bool parse_words(struct check_request *request, struct check_words *words,
                        struct invocation *invocation, GError **error)
{
    const GOptionEntry entries[] = {
        {"baseline", 'b', 0, G_OPTION_ARG_FILENAME, &request->baseline,
         "The costs to hold, and their limits; or a recording", "FILE"},
        {"update", 0, 0, G_OPTION_ARG_NONE, &words->updates,
         "Write the runs' costs to the baseline, with the limits given here", NULL},
        {"migrate", 0, 0, G_OPTION_ARG_NONE, &words->migrates,
         "Let --update change the baseline's counter, CPU features, environment or programs", NULL},
        {"environment", 0, 0, G_OPTION_ARG_FILENAME, &request->environment,
         "Compare only with a baseline that was written with the same TEXT", "TEXT"},
        {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &words->threshold,
         "Let a cost grow by this share, as in 0.5%", "PERCENT"},
        {"floor", 0, 0, G_OPTION_ARG_FILENAME, &words->floor,
         "Let any cost grow by this much: a number in the counter's unit, or a time such as 1ms",
         "COST"},
        {"limit", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->limits,
         "Give the labels and functions that match a threshold of their own; repeats",
         "GLOB=PERCENT"},
        {"ignore", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->ignores,
         "Leave out the labels that match, from the totals too; repeats", "GLOB"},
        {"top", 'n', 0, G_OPTION_ARG_FILENAME, &words->top,
         "List N labels that moved (default: 10)", "N"},
        {"report", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->reports,
         "Also write the report to FILE, in another format; repeats", "FORMAT=FILE"},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &words->name,
         "Judge or update the baseline's benchmark of this name", "BENCHMARK"},
        {"bench", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->benches,
         "Run a named benchmark, in place of one COMMAND after --; repeats", "NAME=COMMAND"},
        {"prepare", 0, 0, G_OPTION_ARG_FILENAME, &request->prepare,
         "Run this shell command before each run", "CMD"},
        {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->variables,
         "Give the command this environment variable too; repeats", "NAME[=VALUE]"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->functions,
         "Judge the functions that match, as mmrec -f records them; repeats", "GLOB"},
        {"exclude", 'x', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->excludes,
         "Leave these out of --function; repeats", "GLOB"},
        {"pin", 0, 0, G_OPTION_ARG_FILENAME, &request->pin,
         "Also fake clocks, random or all for the command; keys are then guessable", "LIST"},
        {"unpin", 0, 0, G_OPTION_ARG_FILENAME, &request->unpin,
         "Do not pin some of binding,clocks,hashes,joins,lookups,random,stack", "LIST"},
        {"native-cpu", 0, 0, G_OPTION_ARG_NONE, &request->has_native_cpu,
         "Show the command this machine's processor, not x86-64-v3", NULL},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &request->keep,
         "Keep the recording of the command's first run, for diff and annotate", "DIR"},
        {0},
    };
    words->command = take_command(invocation->words);
    read_globs_as_mmrec_does(invocation->words, words->command != NULL);
    return invocation_parse(invocation, entries, error);
}

static bool parse_policy(struct policy *policy, const struct check_words *words,
                         struct inputs *inputs, GError **error)
{
    if (words->threshold && !limit_parse_threshold(&policy->limit, words->threshold))
        return FAIL_USAGE(error, "--threshold takes %s, not '%s'", THRESHOLD_FORM,
                          words->threshold);
    for (char **text = words->limits; text && *text; text++) {
        const char *equals = strrchr(*text, '=');
        struct limit limit = {0};
        if (!equals || equals == *text || !limit_parse_threshold(&limit, equals + 1))
            return FAIL_USAGE(error, "--limit takes a glob, =, and %s, not '%s'", THRESHOLD_FORM,
                              *text);
        g_autofree char *glob = g_strndup(*text, (size_t)(equals - *text));
        policy_add_rule(policy, glob, NULL, false, limit);
    }
    for (char **glob = words->ignores; glob && *glob; glob++)
        policy_add_rule(policy, *glob, NULL, true, (struct limit){0});
    policy->limit.has_floor = words->floor != NULL;
    return option_parse_cost("--floor", words->floor, inputs, &policy->limit.floor, error);
}

/* Takes `command`. A name may become that of a folder. */
static bool add_benchmark(struct check_request *request, const char *name, char **command,
                          GError **error)
{
    const struct requested_benchmark benchmark = {g_strdup(name), command};
    g_array_append_val(request->benchmarks, benchmark);
    if (name && (!*name || *name == '.' || strchr(name, '/') || !g_utf8_validate(name, -1, NULL)))
        return FAIL_USAGE(error,
                          "a benchmark's name is text with no slash that starts with no dot, not "
                          "'%s'",
                          name);
    for (unsigned i = 0; i + 1 < request->benchmarks->len; i++)
        if (g_strcmp0(check_request_benchmark(request, i)->name, name) == 0)
            return FAIL_USAGE(error, "--bench names '%s' twice", name);
    return true;
}

static bool parse_benchmarks(struct check_request *request, struct check_words *words,
                             bool has_operands, GError **error)
{
    if (has_operands && (words->command || words->benches))
        return FAIL_USAGE(error, "check takes either runs or a command, not both");
    if (!words->benches)
        return add_benchmark(request, words->name, g_steal_pointer(&words->command), error);
    if (words->command || words->name)
        return FAIL_USAGE(error, "--bench has its own name and command, so it cannot go with %s",
                          words->name ? "--name" : "a command after --");
    for (char **text = words->benches; *text; text++) {
        g_auto(GStrv) parts = g_strsplit(*text, "=", 2);
        char **command;
        if (!parts[0] || !parts[1] || !g_shell_parse_argv(parts[1], NULL, &command, NULL))
            return FAIL_USAGE(error,
                              "--bench takes a name, =, and a command whose quotes are closed, not "
                              "'%s'",
                              *text);
        if (!add_benchmark(request, parts[0], command, error))
            return false;
    }
    return true;
}

static bool parse_reports(struct check_request *request, char **texts, GError **error)
{
    for (; texts && *texts; texts++) {
        g_auto(GStrv) parts = g_strsplit(*texts, "=", 2);
        struct requested_report report = {0};
        if (!parts[0] || !parts[1] || !*parts[1] || strcmp(parts[1], "-") == 0)
            return FAIL_USAGE(error, "--report takes a format, =, and a file, not '%s'", *texts);
        if (!option_parse_choice("--report", parts[0], check_formats, &report.format, error))
            return false;
        report.path = g_strdup(parts[1]);
        g_array_append_val(request->reports, report);
    }
    return true;
}

static const char *find_option_for_command(const struct check_request *request)
{
    return request->functions        ? "--function"
           : request->excludes       ? "--exclude"
           : request->pin            ? "--pin"
           : request->unpin          ? "--unpin"
           : request->has_native_cpu ? "--native-cpu"
           : request->variables      ? "--env"
           : request->prepare        ? "--prepare"
           : request->keep           ? "--keep"
                                     : NULL;
}

static bool check_usage(const struct check_request *request, const struct inputs *inputs,
                        GError **error)
{
    if (!request->baseline || !*request->baseline || strcmp(request->baseline, "-") == 0)
        return FAIL_USAGE(error, "check needs --baseline with the name of a file");
    if (request->options.migrates && !request->options.updates)
        return FAIL_USAGE(error, "--migrate goes with --update");
    if (inputs->thread_patterns->len)
        return FAIL_USAGE(error, "check judges whole runs, so it takes no --thread; use --ignore");
    if (time_range_is_set(inputs->range))
        return FAIL_USAGE(error, "check judges whole runs, so it takes no --from or --to; put a "
                                 "scope around the part that matters");
    for (char **variable = request->variables; variable && *variable; variable++)
        if (!**variable || **variable == '=')
            return FAIL_USAGE(error, "--env takes NAME or NAME=VALUE, not '%s'", *variable);
    if (request->keep && !*request->keep)
        return FAIL_USAGE(error, "--keep takes the name of a folder");
    if (!check_request_has_commands(request))
        return !find_option_for_command(request) ||
               FAIL_USAGE(error, "%s is for a command, which follows --",
                          find_option_for_command(request));
    const struct cost_choice *choice = &inputs->choice;
    return !(choice->uses_cpu || choice->uses_waits || choice->counts_samples || choice->event ||
             inputs->option_in_time) ||
           FAIL_USAGE(error, "a command is counted in instructions, and has no samples and no "
                             "times; for those, record it with mmrec and name the recording");
}

static void clear_benchmark(void *element)
{
    struct requested_benchmark *benchmark = element;
    g_free(benchmark->name);
    g_strfreev(benchmark->command);
}

static void clear_report(void *element)
{
    struct requested_report *report = element;
    output_file_finish(&report->output);
    g_free(report->path);
}

bool check_request_parse(struct check_request *request, struct invocation *invocation,
                         GError **error)
{
    *request = (struct check_request){
        .options.top = USUAL_TOP,
        .benchmarks = g_array_new(false, false, sizeof(struct requested_benchmark)),
        .reports = g_array_new(false, false, sizeof(struct requested_report)),
    };
    g_array_set_clear_func(request->benchmarks, clear_benchmark);
    g_array_set_clear_func(request->reports, clear_report);
    struct gate_options *options = &request->options;
    policy_init(&options->policy);
    struct check_words words = {0};
    bool is_parsed = parse_words(request, &words, invocation, error);
    /* A process without scopes is then one interval, as it is in recordings without functions. */
    invocation->inputs.choice.prefers_intervals = true;
    options->choice = invocation->inputs.choice;
    options->updates = words.updates;
    options->migrates = words.migrates;
    options->environment = request->environment;
    options->changed_conditions =
        (request->functions ? 1U << CONDITION_CHOSEN | 1U << CONDITION_EXCLUDED : 0) |
        (request->excludes ? 1U << CONDITION_EXCLUDED : 0) |
        (request->pin || request->unpin ? 1U << CONDITION_PINNED : 0);
    is_parsed = is_parsed && option_parse_top(words.top, &options->top, error) &&
                parse_policy(&options->policy, &words, &invocation->inputs, error) &&
                parse_benchmarks(request, &words, invocation->words[1] != NULL, error) &&
                parse_reports(request, words.reports, error) &&
                check_usage(request, &invocation->inputs, error);
    check_words_finish(&words);
    return is_parsed;
}

void check_request_finish(struct check_request *request)
{
    policy_finish(&request->options.policy);
    g_array_unref(request->benchmarks);
    g_array_unref(request->reports);
    g_free(request->baseline);
    g_free(request->environment);
    g_strfreev(request->functions);
    g_strfreev(request->excludes);
    g_free(request->pin);
    g_free(request->unpin);
    g_strfreev(request->variables);
    g_free(request->prepare);
    g_free(request->keep);
}
