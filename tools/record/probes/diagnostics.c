#include "tools/record/probes/diagnostics.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "decoder/base/error.h"
#include "recorder/lanes/options.h"
#include "tools/record/base/message.h"
#include "tools/record/base/nanoseconds.h"

enum {
    MOST_NAMED = 5,
    /* No machine traps in much less. A function is named if even at this price its hits make up a
     * twentieth of the run. */
    LEAST_HIT_NANOSECONDS = 1000,
    LEAST_COSTLY_HITS = 50000
};

static GPtrArray *list_probes(const GPtrArray *modules)
{
    GPtrArray *probes = g_ptr_array_new();
    for (guint i = 0; i < modules->len; i++) {
        const struct probed_module *module = modules->pdata[i];
        if (module->probes)
            g_ptr_array_extend(probes, module->probes, NULL, NULL);
    }
    return probes;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Takes the array, and returns one that has each text once. */
static GPtrArray *sort_uniquely(GPtrArray *texts)
{
    g_ptr_array_sort(texts, compare_texts);
    GPtrArray *unique = g_ptr_array_new();
    for (guint i = 0; i < texts->len; i++)
        if (!i || strcmp(texts->pdata[i - 1], texts->pdata[i]) != 0)
            g_ptr_array_add(unique, texts->pdata[i]);
    g_ptr_array_unref(texts);
    return unique;
}

GPtrArray *diagnostics_list_skipped(const GPtrArray *modules, const char *reason)
{
    g_autoptr(GPtrArray) probes = list_probes(modules);
    GPtrArray *labels = g_ptr_array_new();
    for (guint i = 0; i < probes->len; i++) {
        struct probe *probe = probes->pdata[i];
        if (probe->refusal && (!reason || strcmp(probe->refusal, reason) == 0))
            g_ptr_array_add(labels, probe->label);
    }
    return sort_uniquely(labels);
}

static char *name_some(const GPtrArray *names)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, (guint)MOST_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MOST_NAMED)
        g_string_append_printf(text, " and %u more", names->len - MOST_NAMED);
    return g_string_free(text, FALSE);
}

void diagnostics_report_plan(const struct planner *planner)
{
    g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < planner->problems->len; i++)
        say("%s", (const char *)planner->problems->pdata[i]);
    probe_choice_explain_unmatched(&planner->choice, sentences);
    for (guint i = 0; i < sentences->len; i++)
        say("%s", (const char *)sentences->pdata[i]);

    g_autoptr(GPtrArray) probes = list_probes(planner->modules);
    g_autoptr(GHashTable) reasons = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < probes->len; i++) {
        char *reason = ((struct probe *)probes->pdata[i])->refusal;
        if (!reason || !g_hash_table_add(reasons, reason))
            continue;
        g_autoptr(GPtrArray) labels = diagnostics_list_skipped(planner->modules, reason);
        g_autofree char *names = name_some(labels);
        say("skipped %s: %s", names, reason);
    }
}

/* In nanoseconds: the command's CPU time, or the time that has passed if that is less. */
static uint64_t measure_run(const struct collector *collector)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    uint64_t busy =
        (uint64_t)(nanoseconds_of_timeval(usage.ru_utime) + nanoseconds_of_timeval(usage.ru_stime));
    return MIN(busy ? busy : UINT64_MAX, collector->end - collector->start);
}

static void report_cost(const struct collector *collector)
{
    const struct planner *planner = &collector->planner;
    g_autoptr(GPtrArray) probes = list_probes(planner->modules);
    GPtrArray *labels = g_ptr_array_new();
    uint64_t run = measure_run(collector);
    for (guint i = 0; i < probes->len; i++) {
        struct probe *probe = probes->pdata[i];
        uint64_t hits = probe->refusal ? 0 : planner->kernel->tallies[probe->tally].hits;
        if (hits >= LEAST_COSTLY_HITS && hits * LEAST_HIT_NANOSECONDS >= run / 20)
            g_ptr_array_add(labels, probe->label);
    }
    g_autoptr(GPtrArray) costly = sort_uniquely(labels);
    g_autofree char *names = name_some(costly);
    if (costly->len)
        say("warning: the probes on %s dominate the run, at microseconds a call; leave them out "
            "with -x",
            names);
}

static void report_gaps(const struct collector *collector)
{
    const struct kernel_side *kernel = collector->planner.kernel;
    uint64_t overflowed = 0;
    unsigned late = 0;
    int link_failure = 0;
    for (guint i = 0; i < collector->images->len; i++) {
        const struct process_image *image = collector->images->pdata[i];
        link_failure = image->failure ? image->failure : link_failure;
        if (image->is_launcher)
            continue;

        overflowed += kernel_side_count_lost(kernel, image->number);

        late += image->is_late;
    }
    if (overflowed)
        say("%" PRIu64 " event%s found the buffer full; raise --buffer-size, or probe less",
            overflowed, overflowed == 1 ? "" : "s");
    if (link_failure)
        say("some probes could not be attached: %s%s", strerror(link_failure),
            link_failure == EACCES ? "; run mmrec with sudo" : "");
    if (late)
        say("%u untraced program%s ran before all probes were in place, so calls may be missing",
            late, late == 1 ? "" : "s");
    if (kernel->state->lost_notices)
        say("lost track of some processes or libraries, so calls may be missing");
}

void diagnostics_report(const struct collector *collector)
{
    diagnostics_report_plan(&collector->planner);
    report_cost(collector);
    report_gaps(collector);
}

bool diagnostics_save_functions(const struct collector *collector, const char *path, GError **error)
{
    const struct planner *planner = &collector->planner;
    g_autoptr(GPtrArray) spelled = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < planner->modules->len; i++) {
        const struct probed_module *module = planner->modules->pdata[i];
        for (guint j = 0; module->probes && j < module->probes->len; j++) {
            const struct probe *probe = module->probes->pdata[j];
            if (probe->symbol && !probe->refusal &&
                (planner->choice.is_learned || planner->kernel->tallies[probe->tally].hits) &&
                !planner_is_hot(planner, probe))
                g_ptr_array_add(spelled, function_list_spell(probe->symbol, module->name));
        }
    }
    if (!spelled->len && !planner->choice.is_learned) {
        say("no chosen function was called, so %s was not written", path);
        return true;
    }
    if (!spelled->len) {
        say("the samples chose no function, so %s lists only main; the run was too short, or the "
            "program is stripped",
            path);
        g_ptr_array_add(spelled, g_strdup("main"));
    }
    g_autoptr(GPtrArray) lines = sort_uniquely(g_ptr_array_ref(spelled));
    /* GLib either replaces the file, which may be a device, or does not truncate it. */
    FILE *file = fopen(path, "we");
    if (!file)
        return FAIL_WITH_ERRNO(error, "write", path);
    fputs("# For mmrec --functions-from: a symbol and its file.\n", file);
    for (guint i = 0; i < lines->len; i++)
        fprintf(file, "%s\n", (const char *)lines->pdata[i]);
    const bool is_written = !ferror(file);
    return (fclose(file) == 0 && is_written) || FAIL_WITH_ERRNO(error, "write", path);
}

bool diagnostics_check_saving(const struct record_request *request, GError **error)
{
    const char *path = request->saved_list;
    if (!path)
        return true;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return FAIL(error, EISDIR, "cannot write %s: it is a folder", path);
    g_autofree char *parent = g_path_get_dirname(path),
                    *folder = g_canonicalize_filename(parent, NULL),
                    *output = g_canonicalize_filename(
                        request->output ? request->output : MMREC_DEFAULT_DIRECTORY, NULL);
    if (g_str_equal(folder, output))
        return FAIL(error, EINVAL, "cannot write %s: %s is for the recording alone", path, parent);
    return access(path, W_OK) == 0 || (errno == ENOENT && access(parent, W_OK) == 0) ||
           FAIL_WITH_ERRNO(error, "write", path);
}
