/* The mmrec command: parses the options, refuses those that make no sense together, and records. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "counters/counter.h"
#include "decoder/base/error.h"
#include "decoder/elf/mapping_guard.h"
#include "recorder/lanes/options.h"
#include "tools/record/base/message.h"
#include "tools/record/base/request.h"
#include "tools/record/command.h"
#include "tools/record/counter_check.h"
#include "tools/record/exact/exact.h"
#include "tools/record/record.h"

enum {
    SHORTEST_PERIOD = 10000000,
    HIGHEST_RATE = 100000, /* the kernel allows no period under 10 microseconds */
};

/* Numbers, as they were typed. */
struct numbers {
    char *process, *delay, *duration, *rate, *buffer_size;
    char *keep_last, *most_snapshots, *period, *most_periods;
    char **triggers;
};

static GOptionEntry *list_probe_entries(struct record_request *request, struct numbers *words)
{
    struct probe_settings *probes = &request->probes;
    const GOptionEntry entries[] = {
        {"list", 0, 0, G_OPTION_ARG_NONE, &request->list,
         "Show what would be probed, and run nothing", NULL},
        {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &probes->labels,
         "Label calls with a value, such as run_pass=arg1->16:string; repeats", "GLOB=VALUE"},
        {"argument", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &probes->arguments,
         "Record a value with each call, such as parse=arg2:int; repeats", "GLOB=VALUE"},
        {"instant", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &probes->instants,
         "Record only the moment at which these functions are called; repeats", "GLOB"},
        {"marker", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &probes->markers,
         "Record the USDT markers whose PROVIDER:NAME matches; repeats", "GLOB"},
        {"marker-pair", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &probes->marker_pairs,
         "Record an interval from one USDT marker to another; repeats", "BEGIN,END"},
        {"save-functions", 0, 0, G_OPTION_ARG_FILENAME, &request->saved_list,
         "List the functions that were recorded in FILE", "FILE"},
        {"functions-from", 0, 0, G_OPTION_ARG_FILENAME, &probes->function_list,
         "Record the functions that FILE lists", "FILE"},
        {"off-cpu", 0, 0, G_OPTION_ARG_NONE, &probes->records_waits,
         "Record when each thread is blocked or preempted", NULL},
        {"buffer-size", 0, 0, G_OPTION_ARG_FILENAME, &words->buffer_size,
         "Room for events on their way from the kernel (16M)", "SIZE"},
        {"no-ptrace", 0, 0, G_OPTION_ARG_NONE, &request->no_ptrace,
         "Leave ptrace to a debugger; child processes are then probed late", NULL},
        {"uretprobes", 0, 0, G_OPTION_ARG_NONE, &probes->uses_uretprobes,
         "Halve the cost of a call, but crash programs that throw or switch stacks", NULL},
        {0},
    };
    return g_memdup2(entries, sizeof entries);
}

static const char *find_given(const GOptionEntry *entries)
{
    for (; entries->long_name; entries++)
        if (entries->arg == G_OPTION_ARG_NONE ? *(gboolean *)entries->arg_data
                                              : *(void **)entries->arg_data != NULL)
            return entries->long_name;
    return NULL;
}

static bool read_time(const char *option, const char *text, uint64_t *nanoseconds, GError **error)
{
    return !text || mmrec_parse_time(text, strlen(text), nanoseconds) ||
           FAIL(error, EINVAL, "%s is \"%s\": give " MMREC_TIME_EXAMPLES, option, text);
}

static bool read_count(const char *option, const char *text, unsigned *count, GError **error)
{
    guint64 number = *count;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, NULL))
        return FAIL(error, EINVAL, "%s is \"%s\": give a number from 1 up", option, text);
    *count = (unsigned)number;
    return true;
}

/* The options of long runs. The processes find the first three in the environment. */
static bool read_long_run(struct record_request *request, const struct numbers *words,
                          GError **error)
{
    g_autofree char *list = words->triggers ? g_strjoinv(";", words->triggers) : NULL;
    const char *size = words->keep_last ? words->keep_last : mmrec_environment("MMREC_KEEP_LAST");
    const char *triggers = list ? list : mmrec_environment("MMREC_TRIGGER");
    const char *most =
        words->most_snapshots ? words->most_snapshots : mmrec_environment("MMREC_MAX_SNAPSHOTS");
    request->most_snapshots = MMREC_DEFAULT_MOST_SNAPSHOTS;
    request->most_periods = DEFAULT_MOST_PERIODS;
    if (size &&
        (!mmrec_parse_size(size, &request->keep_last) || request->keep_last < MMREC_SMALLEST_RING ||
         request->keep_last > MMREC_LARGEST_RING))
        return FAIL(error, EINVAL, "--keep-last is \"%s\": use " MMREC_RING_SIZES, size);
    if (!mmrec_triggers_parse(&request->triggers, triggers) || (triggers && !*triggers))
        return FAIL(error, EINVAL, "--trigger is \"%.200s\": use " MMREC_TRIGGER_RULE, triggers);
    if (!read_count("--max-snapshots", most, &request->most_snapshots, error) ||
        !read_count("--max-periods", words->most_periods, &request->most_periods, error) ||
        !read_time("--every", words->period, &request->period, error))
        return false;
    if (request->period && request->period < SHORTEST_PERIOD)
        return FAIL(error, EINVAL, "--every is \"%s\": give at least 10ms", words->period);
    if (triggers && !size)
        return FAIL(error, EINVAL, "--trigger saves what a flight recorder holds; add --keep-last");
    if (triggers && request->probes.counter)
        return FAIL(error, EINVAL, "--trigger measures wall time, so leave out --counter");
    if (words->most_snapshots && !triggers)
        return FAIL(error, EINVAL, "--max-snapshots limits the snapshots of --trigger; add that");
    if (words->most_periods && !request->period)
        return FAIL(error, EINVAL, "--max-periods limits the periods of --every; add that");
    if (words->keep_last)
        setenv("MMREC_KEEP_LAST", words->keep_last, true);
    if (list)
        setenv("MMREC_TRIGGER", list, true);
    if (words->most_snapshots)
        setenv("MMREC_MAX_SNAPSHOTS", words->most_snapshots, true);
    return true;
}

static bool read_numbers(struct record_request *request, const struct numbers *words,
                         GError **error)
{
    struct probe_settings *probes = &request->probes;
    probes->includes = request->includes;
    probes->excludes = request->excludes;
    if (request->counter && g_ascii_strcasecmp(request->counter, MMREC_WALL_TIME) != 0)
        probes->counter = request->counter;
    guint64 process = 0;
    if (words->process &&
        !g_ascii_string_to_unsigned(words->process, 10, 1, G_MAXINT, &process, NULL))
        return FAIL(error, EINVAL, "-p is \"%s\": give a process id", words->process);
    request->process = (int)process;
    guint64 rate = 0;
    if (words->rate && !g_ascii_string_to_unsigned(words->rate, 10, 1, HIGHEST_RATE, &rate, NULL))
        return FAIL(error, EINVAL, "--rate is \"%s\": give samples a second, from 1 to %d",
                    words->rate, HIGHEST_RATE);
    request->rate = (unsigned)rate;
    if (!read_time("--delay", words->delay, &request->delay, error) ||
        !read_time("--duration", words->duration, &request->duration, error) ||
        !read_long_run(request, words, error))
        return false;
    request->sample |= request->rate || request->delay;
    return !words->buffer_size || mmrec_parse_size(words->buffer_size, &probes->buffer_size) ||
           FAIL(error, EINVAL, "--buffer-size is \"%s\": use " MMREC_SIZE_EXAMPLES,
                words->buffer_size);
}

/* The options that limit a recording to a part of the run, and those of the sampler. */
static bool check_sampling(const struct record_request *request, GError **error)
{
    const char *part = request->process ? "--pid" : request->duration ? "--duration" : NULL;
    const char *sampling = request->rate     ? "--rate"
                           : request->delay  ? "--delay"
                           : request->sample ? "--sample"
                                             : NULL;
    if (counter_is_exact(request->counter) && (part || sampling))
        return FAIL(error, EINVAL, "%s does not go with --counter exact, which counts whole runs",
                    part ? part : sampling);
    if (request->hooks && request->process)
        return FAIL(error, EINVAL, "--pid does not go with --hooks; leave one out");
    if (part && !sampling && (request->hooks || request->no_probes))
        return FAIL(error, EINVAL, "%s is for samples and probes; add --sample, or leave out %s",
                    part, request->hooks ? "--hooks" : "--no-probes");
    return true;
}

static bool check(const struct record_request *request, GError **error)
{
    if (request->process && *request->command)
        return FAIL(error, EINVAL, "give either -p or a command, not both");
    if (!request->process && !*request->command)
        return FAIL(error, EINVAL, "no command was given");
    if (request->output && !*request->output)
        return FAIL(error, EINVAL, "-o is empty: give a folder");
    const char *about_functions = request->includes   ? "function"
                                  : request->excludes ? "exclude"
                                                      : request->probe_option;
    if (request->no_probes && about_functions)
        return FAIL(error, EINVAL, "--%s asks for probes, so leave out --no-probes",
                    about_functions);
    if (exact_has_options() && !counter_is_exact(request->counter))
        return FAIL(error, EINVAL,
                    "--pin, --no-pin, --unpin, --native-cpu and --no-stacks are for --counter "
                    "exact; add that, or leave them out");
    if (request->excludes && !request->includes && counter_is_exact(request->counter))
        return FAIL(error, EINVAL,
                    "--counter exact records no functions without -f, so add -f '*' to -x");
    if (request->probe_option && counter_is_exact(request->counter))
        return FAIL(error, EINVAL, "--%s is for probes, which --counter exact does not use",
                    request->probe_option);
    if (request->hooks && (request->no_hooks || request->no_probes || request->probe_option))
        return FAIL(error, EINVAL, "--%s does not go with --hooks; leave one out",
                    request->no_hooks    ? "no-hooks"
                    : request->no_probes ? "no-probes"
                                         : request->probe_option);
    if (request->hooks && counter_is_exact(request->counter))
        return FAIL(error, EINVAL,
                    "--counter exact finds functions by itself, so use -f '*' "
                    "and leave out --hooks");
    if (request->probes.records_waits && request->probes.counter)
        return FAIL(error, EINVAL, "--off-cpu measures wall time, so leave out --counter");
    return check_sampling(request, error);
}

/* `request` must be zero, and the words must outlive it. */
static bool request_parse(struct record_request *request, int count, char **words, GError **error)
{
    struct numbers numbers = {0};
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Write one profile per process to DIR (" MMREC_DEFAULT_DIRECTORY ")", "DIR"},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &numbers.process,
         "Record a running process, until Ctrl-C", "PID"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &numbers.duration,
         "End the recording after this time, such as 10s or 500ms", "TIME"},
        {"delay", 0, 0, G_OPTION_ARG_FILENAME, &numbers.delay, "Start to sample after this time",
         "TIME"},
        {"sample", 0, 0, G_OPTION_ARG_NONE, &request->sample,
         "Sample beside scopes, hooks or probes", NULL},
        {"rate", 0, 0, G_OPTION_ARG_FILENAME, &numbers.rate,
         "Samples for each second of CPU time (" G_STRINGIFY(
             DEFAULT_SAMPLE_RATE) ", and more in short runs)",
         "HZ"},
        {"debuginfod", 0, 0, G_OPTION_ARG_NONE, &request->debuginfod,
         "Fetch missing debug information for samples from $DEBUGINFOD_URLS", NULL},
        {"counter", 0, 0, G_OPTION_ARG_FILENAME, &request->counter,
         "What to measure (" MMREC_WALL_TIME ")", "NAME"},
        {"function", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->includes,
         "Record the functions whose demangled names match; repeats", "GLOB"},
        {"exclude", 'x', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->excludes,
         "Leave out the functions whose demangled names match; repeats", "GLOB"},
        {"max-size", 0, 0, G_OPTION_ARG_FILENAME, &request->max_size,
         "The recording's budget, past which scopes are added up: 1G by default, or none", "SIZE"},
        {"keep-last", 0, 0, G_OPTION_ARG_FILENAME, &numbers.keep_last,
         "Keep only each process's newest events; SIGUSR2 saves a snapshot of them", "SIZE"},
        {"trigger", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &numbers.triggers,
         "Save a snapshot when an interval takes this long; repeats", "GLOB>TIME"},
        {"max-snapshots", 0, 0, G_OPTION_ARG_FILENAME, &numbers.most_snapshots,
         "How many snapshots triggers may save (16)", "N"},
        {"every", 0, 0, G_OPTION_ARG_FILENAME, &numbers.period,
         "Close the recording at each such period, as DIR/period-N", "TIME"},
        {"max-periods", 0, 0, G_OPTION_ARG_FILENAME, &numbers.most_periods,
         "How many of the newest periods to keep (" G_STRINGIFY(DEFAULT_MOST_PERIODS) ")", "N"},
        {"tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->tags,
         "Store a tag in each profile, such as region=eu; repeats", "KEY=VALUE"},
        {"no-probes", 0, 0, G_OPTION_ARG_NONE, &request->no_probes,
         "Record only the program's own scopes", NULL},
        {"hooks", 0, 0, G_OPTION_ARG_NONE, &request->hooks,
         "Record through -finstrument-functions in a script's children or in plugins", NULL},
        {"no-hooks", 0, 0, G_OPTION_ARG_NONE, &request->no_hooks,
         "Sample or probe even if the program was built with -finstrument-functions", NULL},
        {"list-counters", 0, 0, G_OPTION_ARG_NONE, &request->list_counters,
         "Say which counters work on this machine", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &request->version, "Print the version", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND [ARGUMENT...]");
    g_option_context_set_summary(context, "Runs a command, and records where it spends its time.");
    g_option_context_set_description(
        context,
        "A program is sampled, with no privileges, unless it has scopes of its own or was\n"
        "built with -finstrument-functions. -f probes the functions of any program, as root.\n\n"
        "An earlier recording in DIR becomes DIR.old. The exit status is the command's;\n"
        "125 means that mmrec failed, 126 that the command cannot run, 127 that it was\n"
        "not found.\n\n"
        "Example:\n  mmrec -- ./compiler input.c && mmprof summarize\n");
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_add_main_entries(context, entries, NULL);
    g_autofree GOptionEntry *probe_entries = list_probe_entries(request, &numbers);
    GOptionGroup *group = g_option_group_new(
        "probes", "Probing an unmodified program:", "Show the options for probing", NULL, NULL);
    g_option_group_add_entries(group, probe_entries);
    g_option_context_add_group(context, group);
    exact_add_options(context);
    if (!g_option_context_parse(context, &count, &words, error))
        return false;
    request->command = words + 1 + (count > 1 && strcmp(words[1], "--") == 0);
    words[count] = NULL;
    if (!request->counter)
        request->counter = g_strdup(mmrec_environment("MMREC_COUNTER"));
    request->probe_option = find_given(probe_entries);
    bool are_valid = read_numbers(request, &numbers, error);
    g_free(numbers.process);
    g_free(numbers.delay);
    g_free(numbers.duration);
    g_free(numbers.rate);
    g_free(numbers.buffer_size);
    g_free(numbers.keep_last);
    g_free(numbers.most_snapshots);
    g_free(numbers.period);
    g_free(numbers.most_periods);
    g_strfreev(numbers.triggers);
    return are_valid && (request->version || request->list_counters || check(request, error));
}

/* The command's own failure comes before mmrec's. */
static int record_and_exit(struct record_request *request)
{
    int status;
    g_autoptr(GError) error = NULL;
    const bool is_recorded = record(request, &status, &error);
    if (error)
        say("%s", error->message);
    if (error && error->domain == COMMAND_ERROR)
        return error->code;
    if (!is_recorded && !status)
        return EXIT_OWN_FAILURE;
    command_imitate(status);
}

int main(int count, char **words)
{
    setlocale(LC_CTYPE, "");
    mapping_guards_enable();
    static struct record_request request;
    g_autoptr(GError) error = NULL;
    if (!request_parse(&request, count, words, &error)) {
        say("%s; see mmrec --help", error->message);
        return EXIT_OWN_FAILURE;
    }
    if (request.version)
        puts("mmrec " PROJECT_VERSION);
    else if (request.list_counters)
        counter_check_list();
    else
        return record_and_exit(&request);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    say("cannot write to stdout: %s", strerror(errno));
    return EXIT_OWN_FAILURE;
}
