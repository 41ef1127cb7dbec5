/* pprof's profile.proto, in gzip: a sample for each stack, with its count and its self cost.
 *
 * A protocol buffer is a run of fields, each a number and then an integer, or a length and bytes.
 * Repeated fields may come in any order, so each label's string, function and location are written
 * when a stack first needs them. */
#include "analyzers/coverage.h"
#include "analyzers/escape.h"
#include "analyzers/export/exports.h"
#include "analyzers/stacks.h"
#include "analyzers/text.h"

enum field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_COMMENT = 13,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
};

enum {
    WIRE_INTEGER = 0,
    WIRE_BYTES = 2,
    ONLY_MAPPING = 1,
};

struct encoder {
    struct writer *writer;
    const struct stacks *stacks;
    uint64_t string_count;
    uint32_t *label_locations; /* 0 until it is written */
    uint32_t *node_locations;
    /* Scratch, for a message and for what it nests. */
    GString *message;
    GString *inner;
};

static void add_varint(GString *out, uint64_t number)
{
    char *bytes = text_reserve(out, 10);
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (char)(number | 0x80);
    bytes[size++] = (char)number;
    text_commit(out, size);
}

static void add_integer(GString *out, enum field field, uint64_t number)
{
    add_varint(out, (uint64_t)field << 3 | WIRE_INTEGER);
    add_varint(out, number);
}

/* Leaves `content` empty for the next. */
static void move_bytes(GString *out, enum field field, GString *content)
{
    add_varint(out, (uint64_t)field << 3 | WIRE_BYTES);
    add_varint(out, content->len);
    text_add_bytes(out, content->str, content->len);
    g_string_truncate(content, 0);
}

/* pprof prints its strings to the terminal as they are. */
static uint64_t write_string(struct encoder *encoder, const char *text)
{
    escape_terminal(encoder->inner, text);
    move_bytes(encoder->writer->text, PROFILE_STRING, encoder->inner);
    return encoder->string_count++;
}

static void write_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
    add_integer(encoder->message, TYPE_NAME, write_string(encoder, name));
    add_integer(encoder->message, TYPE_UNIT, write_string(encoder, unit));
    move_bytes(encoder->writer->text, PROFILE_SAMPLE_TYPE, encoder->message);
}

static void write_head(struct encoder *encoder, const struct coverage *coverage)
{
    GString *out = encoder->writer->text;
    const struct unit *unit = &coverage->unit;
    write_string(encoder, "");
    const bool is_sampled = encoder->stacks->totals.source == COSTS_OF_SAMPLES;
    write_sample_type(encoder, is_sampled ? "samples" : "calls", "count");
    /* The last type is the one that pprof shows unasked. */
    write_sample_type(encoder, unit->counter, unit_is_time(unit) ? "nanoseconds" : "count");

    const char *title = encoder->stacks->title;
    add_integer(encoder->message, MAPPING_ID, ONLY_MAPPING);
    add_integer(encoder->message, MAPPING_FILE, write_string(encoder, title ? title : ""));
    add_integer(encoder->message, MAPPING_HAS_FUNCTIONS, true);
    move_bytes(out, PROFILE_MAPPING, encoder->message);

    g_autoptr(GString) caveats = g_string_new(NULL);
    coverage_add_caveats(caveats, coverage);
    if (caveats->len)
        add_integer(out, PROFILE_COMMENT, write_string(encoder, caveats->str + 1));
}

/* The name's place among the strings serves as the id of both. Without a system name, pprof does
 * not try to demangle it. */
static uint32_t write_location(struct encoder *encoder, const char *name)
{
    GString *out = encoder->writer->text;
    const uint64_t id = write_string(encoder, name);
    add_integer(encoder->message, FUNCTION_ID, id);
    add_integer(encoder->message, FUNCTION_NAME, id);
    move_bytes(out, PROFILE_FUNCTION, encoder->message);

    add_integer(encoder->message, LOCATION_ID, id);
    add_integer(encoder->message, LOCATION_MAPPING, ONLY_MAPPING);
    add_integer(encoder->inner, LINE_FUNCTION, id);
    move_bytes(encoder->message, LOCATION_LINE, encoder->inner);
    move_bytes(out, PROFILE_LOCATION, encoder->message);
    return (uint32_t)id;
}

static uint32_t find_location(struct encoder *encoder, uint32_t number)
{
    const struct node *node = stacks_node(encoder->stacks, number);
    const char *label = stacks_label(encoder->stacks, number);
    if (node->parent == ROOT_NODE) {
        /* pprof would add a program up with a label of the same name. */
        g_autofree char *name = g_strconcat("[", label, "]", NULL);
        return write_location(encoder, name);
    }
    if (!encoder->label_locations[node->label])
        encoder->label_locations[node->label] = write_location(encoder, label);
    return encoder->label_locations[node->label];
}

static void write_sample(struct encoder *encoder, uint32_t number)
{
    const struct node *node = stacks_node(encoder->stacks, number);
    encoder->node_locations[number] = find_location(encoder, number);
    if (!stacks_is_measured(encoder->stacks, number))
        return;
    for (uint32_t at = number; at != ROOT_NODE; at = stacks_node(encoder->stacks, at)->parent)
        add_varint(encoder->inner, encoder->node_locations[at]);
    move_bytes(encoder->message, SAMPLE_LOCATIONS, encoder->inner);
    add_varint(encoder->inner, node->parent == ROOT_NODE ? 0 : node->count);
    add_varint(encoder->inner, node->self);
    move_bytes(encoder->message, SAMPLE_VALUES, encoder->inner);
    move_bytes(encoder->writer->text, PROFILE_SAMPLE, encoder->message);
    writer_advance(encoder->writer);
}

static void write_profile(struct writer *writer, const struct stacks *stacks,
                          const struct coverage *coverage)
{
    uint32_t *label_locations = g_new0(uint32_t, names_count(stacks->labels));
    uint32_t *node_locations = g_new0(uint32_t, stacks->nodes->len);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GString) inner = g_string_new(NULL);
    struct encoder encoder = {writer, stacks, 0, label_locations, node_locations, message, inner};
    writer_compress(writer);
    write_head(&encoder, coverage);
    for (uint32_t number = ROOT_NODE + 1; number < stacks->nodes->len && !writer->failure; number++)
        write_sample(&encoder, number);
    g_free(label_locations);
    g_free(node_locations);
}

bool export_pprof(struct inputs *inputs, const struct mmprof_export_options *options G_GNUC_UNUSED,
                  struct writer *writer, GError **error)
{
    struct stacks stacks;
    bool is_built = stacks_init(&stacks, inputs, error);
    if (is_built && stacks.totals.total > INT64_MAX)
        is_built = FAIL(error, EOVERFLOW,
                        "the total is past the 63 bits that pprof has; choose fewer inputs");
    if (is_built)
        write_profile(writer, &stacks, &inputs->coverage);
    stacks_finish(&stacks);
    return is_built;
}
