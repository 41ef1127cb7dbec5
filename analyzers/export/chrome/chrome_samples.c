/* Samples in a Chrome trace: a CPU profile for each track, in the form in which V8 writes one. */
#include <inttypes.h>

#include "analyzers/export/chrome/chrome_records.h"
#include "analyzers/text/text.h"

#define CATEGORY "\"cat\":\"disabled-by-default-v8.cpu_profiler\""

/* A stack's node is its number plus IDLE_NODE. So that of NO_STACK is the idle one. */
enum {
    ROOT_NODE = 1,
    IDLE_NODE = 2,
    NS_PER_US = 1000
};

struct cpu_profile {
    struct records *records;
    const GArray *samples;
    uint32_t tid;
    uint64_t *written_in; /* by stack: the id of the latest profile that has its node */
};

static void begin_chunk(const struct cpu_profile *cpu, const char *name, uint64_t time)
{
    GString *out = records_begin(cpu->records, 'P', cpu->tid);
    g_string_append_printf(out, "\"%s\"," CATEGORY ",\"id\":\"0x%" PRIx64 "\",\"ts\":", name,
                           cpu->records->last_id);
    text_add_thousandths(out, time);
    text_add(out, ",\"args\":{\"data\":{");
}

static void begin_node(GString *out, uint64_t node, uint64_t parent)
{
    text_add(out, ",\n{\"id\":");
    text_add_unsigned(out, node);
    text_add(out, ",\"parent\":");
    text_add_unsigned(out, parent);
    text_add(out, ",\"callFrame\":{\"scriptId\":0,\"functionName\":");
}

static void write_node(const struct cpu_profile *cpu, uint32_t stack)
{
    const struct stack_entry *entry = profile_stack_entry(cpu->records->trace->profile, stack);
    GString *out = cpu->records->writer->text;
    begin_node(out, (uint64_t)stack + IDLE_NODE,
               entry->caller == NO_STACK ? ROOT_NODE : (uint64_t)entry->caller + IDLE_NODE);
    escaped_names_add_to(&cpu->records->labels, out, entry->label);
    g_autofree char *module =
        g_utf8_make_valid(entry->location->module ? entry->location->module : "", -1);
    text_add(out, ",\"url\":");
    escape_json(out, module);
    text_add(out, "}}");
    writer_advance(cpu->records->writer);
}

/* Each after its caller. */
static void write_nodes(const struct cpu_profile *cpu)
{
    const struct profile *profile = cpu->records->trace->profile;
    GString *out = cpu->records->writer->text;
    text_add(out, "{\"id\":1,\"callFrame\":{\"scriptId\":0,\"functionName\":\"(root)\"}}");
    begin_node(out, IDLE_NODE, ROOT_NODE);
    text_add(out, "\"(idle)\"}}");
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(uint32_t));
    for (unsigned i = 0; i < cpu->samples->len; i++) {
        for (uint32_t stack = g_array_index(cpu->samples, struct sample, i).stack;
             stack != NO_STACK && cpu->written_in[stack] != cpu->records->last_id;
             stack = profile_stack_entry(profile, stack)->caller) {
            cpu->written_in[stack] = cpu->records->last_id;
            g_array_append_val(missing, stack);
        }
        for (; missing->len; g_array_set_size(missing, missing->len - 1))
            write_node(cpu, g_array_index(missing, uint32_t, missing->len - 1));
    }
}

/* DevTools shows no samples of a process that has neither a slice nor an instant. */
static void write_start(const struct cpu_profile *cpu, uint64_t time)
{
    g_string_append_printf(records_begin(cpu->records, 'I', cpu->tid),
                           "\"(samples start)\"," CATEGORY ",\"ts\":%" PRIu64
                           ",\"s\":\"t\",\"args\":{}}",
                           time / NS_PER_US);
}

/* Its times are whole microseconds, which some viewers insist on. */
static void write_cpu_profile(const struct cpu_profile *cpu)
{
    struct writer *writer = cpu->records->writer;
    GString *out = writer->text;
    const struct sample *samples = (void *)cpu->samples->data;
    write_start(cpu, samples->time);
    cpu->records->last_id++;
    begin_chunk(cpu, "Profile", samples->time);
    g_string_append_printf(out, "\"startTime\":%" PRIu64 "}}}", samples->time / NS_PER_US);
    begin_chunk(cpu, "ProfileChunk", samples[cpu->samples->len - 1].time);
    text_add(out, "\"cpuProfile\":{\"nodes\":[");
    write_nodes(cpu);
    text_add(out, "],\n\"samples\":[");
    for (unsigned i = 0; i < cpu->samples->len; i++) {
        text_add(out, i ? "," : "");
        text_add_unsigned(out, (uint64_t)samples[i].stack + IDLE_NODE);
        writer_advance(writer);
    }
    text_add(out, "]},\n\"timeDeltas\":[0");
    for (unsigned i = 1; i < cpu->samples->len; i++) {
        text_add(out, ",");
        text_add_unsigned(out, samples[i].time / NS_PER_US - samples[i - 1].time / NS_PER_US);
        writer_advance(writer);
    }
    text_add(out, "]}}}");
}

void records_write_samples(struct records *records, const GArray *tracks)
{
    struct trace *trace = records->trace;
    uint64_t *written_in = g_new0(uint64_t, trace->profile->stack_entries->len);
    for (unsigned i = 0; i < tracks->len; i++) {
        const struct track *track = &g_array_index(tracks, struct track, i);
        g_autoptr(GArray) samples = samples_take(&trace->samples, track->threads);
        const uint32_t tid = records_tid_of(records, track_first_thread(track));
        if (samples->len)
            write_cpu_profile(&(struct cpu_profile){records, samples, tid, written_in});
    }
    g_free(written_in);
}
