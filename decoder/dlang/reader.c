/* Makes a profile of calls from a trace.log. */
#include "decoder/dlang/reader.h"

#include "decoder/base/encoding.h"
#include "decoder/demangle/demangle.h"
#include "decoder/dlang/log.h"
#include "decoder/model/source.h"

enum {
    SIZE_LIMIT_IN_MIB = 128
};

static bool load(struct trace_log *log, struct profile *profile)
{
    if (profile->source->size > (uint64_t)SIZE_LIMIT_IN_MIB << 20)
        return FAIL(
            &profile->error, EFBIG,
            "%s is larger than %d MiB, which is the limit for a D log; profile fewer modules",
            profile->name, SIZE_LIMIT_IN_MIB);
    const size_t size = (size_t)profile->source->size;
    g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), size);
    if (!source_read(profile->source, 0, text->str, size, &profile->error))
        return false;
    encoding_decode(text, NULL, true);
    return trace_log_parse(log, profile->name, text->str, text->len, &profile->error);
}

/* A symbol can hold what its demangled name leaves out, such as a return type. Functions that would
 * share a name get their symbols after it. No symbol has a space, so those labels are unique. */
static void label_functions(const struct call_table *table, struct names *labels)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (unsigned i = 0; i < table->functions->len; i++) {
        struct called_function *function = call_table_function(table, i);
        g_autofree char *demangled = demangle(function->symbol, DEMANGLE_SIGNATURE);
        text_make_valid(g_string_assign(name, *demangled ? demangled : function->symbol));
        function->label = names_intern(labels, name->str);
    }
    uint32_t *uses = g_new0(uint32_t, (size_t)names_count(labels) + 1);
    for (unsigned i = 0; i < table->functions->len; i++)
        uses[call_table_function(table, i)->label]++;
    for (unsigned i = 0; i < table->functions->len; i++) {
        struct called_function *function = call_table_function(table, i);
        if (uses[function->label] > 1) {
            g_string_printf(name, "%s [%s]", names_text(labels, function->label), function->symbol);
            function->label = names_intern(labels, name->str);
        }
    }
    g_free(uses);
}

static void add_count(struct profile *profile, const char *key, unsigned count)
{
    g_autofree char *text = g_strdup_printf("%u", count);
    profile_add_fact(profile, key, text, true);
}

static void open_log(struct profile *profile)
{
    struct trace_log *log = g_new(struct trace_log, 1);
    trace_log_init(log);
    profile->reader = log;
    profile->cost_source = COSTS_OF_CALLS;
    profile->calls = &log->table;
    if (!load(log, profile))
        return;
    label_functions(&log->table, &profile->catalog->labels);
    profile->unit = profile->cost_unit = unit_of_ticks(profile, log->frequency);
    profile->has_events = log->table.functions->len > 0;
    add_count(profile, "functions", log->table.functions->len);
    add_count(profile, "call_edges", log->table.edges->len);
    if (log->is_cut_short) {
        profile->is_incomplete = true;
        profile_add_fact(profile, FACT_WHY_INCOMPLETE, "it ends before the line on the timer",
                         false);
        profile_warn(profile,
                     "the log is cut short after line %zu; showing the functions up to there",
                     log->last_line);
    }
}

static void close_log(void *log)
{
    trace_log_finish(log);
    g_free(log);
}

static void rewind_nothing(void *log G_GNUC_UNUSED, enum direction direction G_GNUC_UNUSED)
{
}

static bool read_nothing(void *log G_GNUC_UNUSED, struct batch *batch G_GNUC_UNUSED)
{
    return false;
}

const struct format dlang_format = {
    .name = "D trace.log",
    .extension = "trace.log", /* Other logs that lie in a folder are no damaged profiles. */
    .size_limit = (uint64_t)SIZE_LIMIT_IN_MIB << 20,
    .recognise = trace_log_recognise,
    .open = open_log,
    .close = close_log,
    .rewind = rewind_nothing,
    .read = read_nothing,
};
