/* What a Firefox profile says about the inputs as a whole. */
#include "analyzers/export/firefox/firefox_metadata.h"

#include <inttypes.h>

#include "analyzers/costs/data_quality.h"
#include "analyzers/export/firefox/firefox_json.h"
#include "analyzers/export/firefox/firefox_schemas.h"
#include "analyzers/text/escape.h"

/* 63 is the first version in which a counter says how it is shown. The viewer upgrades it. */
#define VERSIONS "\"version\":33,\"preprocessedProfileVersion\":63"

enum {
    NS_PER_MS = 1000000
};

void metadata_init(struct metadata *metadata)
{
    *metadata = (struct metadata){.first_time = UINT64_MAX, .period = UINT64_MAX};
    names_init(&metadata->titles);
    names_init(&metadata->weights);
}

void metadata_finish(struct metadata *metadata)
{
    names_finish(&metadata->titles);
    names_finish(&metadata->weights);
}

void metadata_add_process(struct metadata *metadata, const struct trace *trace)
{
    const struct profile *profile = trace->profile;
    names_intern(&metadata->titles, profile->process.title);
    if (!trace->samples.has_time_weights && strcmp(profile->cost_unit.name, "samples") != 0)
        names_intern(&metadata->weights, profile->cost_unit.name);
    if (!metadata->start_date && profile->process.start_time > trace->offset)
        metadata->start_date = profile->process.start_time - trace->offset;
    metadata->first_time =
        MIN(metadata->first_time, trace->offset + MIN(trace->first_time, trace->last_time));
    metadata->last_time = MAX(metadata->last_time, trace->offset + trace->last_time);
}

/* It is the one text that the viewer always shows, so it has all that a reader must know. */
static GString *name_product(const struct metadata *metadata, const struct trace *trace)
{
    const struct data_quality *data_quality = &trace->inputs->data_quality;
    GString *name = g_string_new(names_text(&metadata->titles, 0));
    if (names_count(&metadata->titles) > 1)
        g_string_append_printf(name, " and %" PRIu32 " more", names_count(&metadata->titles) - 1);
    const size_t plain = name->len;
    text_add(name, ".");
    for (uint32_t i = 0; i < names_count(&metadata->weights); i++)
        g_string_append_printf(name, " Samples count %s.", names_text(&metadata->weights, i));
    if (!unit_is_time(&data_quality->unit))
        g_string_append_printf(name, " A millisecond stands for 1,000,000 %s.",
                               data_quality->unit.name);
    if (!unit_is_clock(&data_quality->unit))
        g_string_append_printf(name, " Each thread has its own %s.", data_quality->unit.counter);
    data_quality_add_caveats(name, data_quality);
    if (trace->too_short) {
        text_add(name, " No marker for ");
        text_add_count_of(name, trace->too_short, "interval");
        text_add(name, " shorter than ");
        text_add_cost_and_unit(name, trace->plan->options->min_duration, &data_quality->unit);
        text_add(name, ".");
    }
    if (trace->folding.threshold) {
        text_add(name, " The size limit ");
        trace_describe_folding(trace, name);
        text_add(name, ".");
    }
    return name->len == plain + 1 ? g_string_truncate(name, plain) : name;
}

/* The viewer counts from there. A round time keeps its round times at the ends of samples. */
static uint64_t find_origin(const struct metadata *metadata)
{
    uint64_t step = 1;
    while (step <= (metadata->last_time - metadata->first_time) / 10)
        step *= 10;
    return metadata->first_time - metadata->first_time % step;
}

void metadata_write(const struct metadata *metadata, const struct markers *markers)
{
    struct writer *writer = markers->trace->writer;
    GString *out = writer->text;
    g_autoptr(GString) product = name_product(metadata, markers->trace);
    text_add(out,
             ",\n\"meta\":{" VERSIONS ",\"importedFrom\":\"mmprof\",\"processType\":0,"
             "\"stackwalk\":0,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
             "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
             "\"keepProfileThreadOrder\":true,"
             "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}"
             ",\n\"product\":");
    escape_json(out, product->str);
    if (markers->trace->plan->command_line) {
        text_add(out, ",\"arguments\":");
        escape_json(out, markers->trace->plan->command_line);
    }
    /* A range does not hold its end. */
    const struct {
        const char *key;
        uint64_t time;
    } times[] = {{"startTime", metadata->start_date},
                 {"profilingStartTime", find_origin(metadata)},
                 {"profilingEndTime", metadata->last_time + 1},
                 {"interval", metadata->period == UINT64_MAX ? NS_PER_MS : metadata->period}};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        g_string_append_printf(out, ",\"%s\":", times[i].key);
        add_milliseconds(out, times[i].time);
    }
    tables_write_categories(markers->tables, writer);
    schemas_write(markers->trace, markers->usages);
    text_add(out, "}");
}
