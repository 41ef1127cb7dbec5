/* The schemas that tell the Firefox Profiler how to show the data of markers. */
#include "analyzers/export/firefox/firefox_schemas.h"

#include "analyzers/export/firefox/firefox_json.h"
#include "analyzers/text/escape.h"

enum {
    LABEL_ARGUMENT_LIMIT = 8
};

void schemas_add_type(GString *out, const struct catalog *catalog, uint32_t kind)
{
    g_autofree char *type =
        g_strconcat(names_text(&catalog->kind_names, kind), KIND_TYPE_SUFFIX, NULL);
    escape_json(out, type);
}

/* A schema that is being put together. Labels are templates, so only keys go into them. */
struct schema {
    GString *fields;
    GString *label;
    bool has_keys_in_label;
};

static void add_field(struct schema *schema, const char *key, const char *heading,
                      const char *format, bool is_in_label)
{
    g_string_append_printf(schema->fields, "%s{\"key\":\"%s\",\"format\":\"%s\",\"label\":",
                           schema->fields->len ? "," : "", key, format);
    escape_json(schema->fields, heading);
    text_add(schema->fields, "}");
    if (!is_in_label)
        return;
    text_add(schema->label, schema->label->len ? " " : "");
    if (schema->has_keys_in_label)
        g_string_append_printf(schema->label, "%s=", key);
    g_string_append_printf(schema->label, "{marker.data.%s}", key);
}

/* What follows its name. Leaves the schema empty for the next. */
static void end_schema(struct writer *writer, struct schema *schema, const char *more_displays)
{
    g_string_append_printf(writer->text,
                           ",\"display\":[\"marker-table\"%s],\"fields\":[%s],"
                           "\"chartLabel\":\"%s\",\"tableLabel\":\"%s\"}",
                           more_displays, schema->fields->str, schema->label->str,
                           schema->label->str);
    g_string_truncate(schema->fields, 0);
    g_string_truncate(schema->label, 0);
    writer_advance(writer);
}

static void add_kind_fields(struct schema *schema, const struct trace *trace,
                            const struct kind *kind, const struct usage *usage)
{
    static const char *const formats[] = {
        [FIELD_TEXT] = "string", [FIELD_INTEGER] = "integer", [FIELD_BYTES] = "bytes"};
    for (size_t index = 0; index < usage->arguments; index++) {
        const struct argument_field *field = trace_find_field(kind, index);
        g_autofree char *key = g_strdup_printf("arg%zu", index);
        g_autofree char *heading = g_strdup_printf("Argument %zu", index + 1);
        schema->has_keys_in_label = field && trace_find_field(kind, 1);
        add_field(schema, field ? field->key : key, field ? field->heading : heading,
                  formats[field ? field->format : FIELD_TEXT], index < LABEL_ARGUMENT_LIMIT);
    }
    schema->has_keys_in_label = false;
    if (usage->has_values)
        add_field(schema, "value", "Value", kind->is_memory ? "bytes" : "integer", true);
    if (usage->has_costs)
        add_field(schema, "cost", trace->inputs->data_quality.unit.name, "integer", true);
    if (usage->has_unfinished)
        add_field(schema, "state", "State", "string", true);
    if (trace->plan->options->collapse_threads)
        add_field(schema, "thread", "Thread", "tid", false);
}

void schemas_write(const struct trace *trace, const GArray *usages)
{
    static const char chart[] = ",\"marker-chart\"";
    const struct catalog *catalog = &trace->inputs->catalog;
    const struct unit *unit = &trace->inputs->data_quality.unit;
    struct writer *writer = trace->writer;
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(GString) label = g_string_new(NULL);
    struct schema schema = {fields, label, false};

    begin_column(writer, "markerSchema");
    text_add(writer->text, "{\"name\":\"" NOTE_TYPE "\"");
    add_field(&schema, "note", "Note", "string", true);
    end_schema(writer, &schema, ",\"marker-chart\",\"timeline-overview\"");
    text_add(writer->text, ",\n{\"name\":\"" TOTAL_TYPE "\"");
    add_field(&schema, "total", "Total", "integer", true);
    end_schema(writer, &schema, chart);
    text_add(writer->text, ",\n{\"name\":\"" FOLDED_TYPE "\"");
    add_field(&schema, "intervals", "Intervals", "integer", true);
    add_field(&schema, "cost", "Cost", unit_is_time(unit) ? "duration" : "integer", false);
    end_schema(writer, &schema, chart);
    for (uint32_t kind = 0; kind < usages->len; kind++) {
        const struct usage *usage = &g_array_index(usages, struct usage, kind);
        if (!usage->opening)
            continue;
        text_add(writer->text, ",\n{\"name\":");
        schemas_add_type(writer->text, catalog, kind);
        add_kind_fields(&schema, trace, catalog_kind(catalog, kind), usage);
        end_schema(writer, &schema, chart);
    }
    end_column(writer);
}
