/* pprof's profile.proto, in gzip: a sample for each stack, with its count and its self cost.
 *
 * A protocol buffer is a run of fields, each a number and then an integer, or a length and bytes.
 * Repeated fields may come in any order, so each string, function, mapping and location is written
 * when a stack first needs it. */
#include "analyzers/costs/command_line.h"
#include "analyzers/costs/data_quality.h"
#include "analyzers/export/exports.h"
#include "analyzers/export/origin.h"
#include "analyzers/text/escape.h"
#include "analyzers/text/text.h"
#include "decoder/base/pair_map.h"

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
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
    MAPPING_HAS_INLINED_FRAMES = 10,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_FIRST_LINE = 5,
};

enum {
    WIRE_INTEGER = 0,
    WIRE_BYTES = 2,
    TITLE_MAPPING = 1, /* pprof names a profile after the first. It holds all that has no module. */
};

struct encoder {
    struct writer *writer;
    const struct stacks *stacks;
    const struct location_set *locations;
    struct names strings;
    struct pair_map mappings;  /* from the strings of a module and its build id */
    struct pair_map sources;   /* from the strings of a function and its file, to a number */
    struct pair_map functions; /* from that number and the first line */
    uint32_t location_count;
    uint32_t *label_locations; /* by a node's `label`; 0 until it is written */
    uint32_t *node_locations;
    GString
        *tags; /* the encoded fields SAMPLE_LABEL of the program whose stacks are being written */
    /* Scratch, for a message and for what it nests. */
    GString *message;
    GString *inner;
    GString *location;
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
static uint32_t write_string(struct encoder *encoder, const char *text)
{
    const uint32_t count = names_count(&encoder->strings);
    const uint32_t number = names_intern(&encoder->strings, text ? text : "");
    if (number == count) {
        escape_terminal(encoder->inner, names_text(&encoder->strings, number));
        move_bytes(encoder->writer->text, PROFILE_STRING, encoder->inner);
    }
    return number;
}

static void write_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
    add_integer(encoder->message, TYPE_NAME, write_string(encoder, name));
    add_integer(encoder->message, TYPE_UNIT, write_string(encoder, unit));
    move_bytes(encoder->writer->text, PROFILE_SAMPLE_TYPE, encoder->message);
}

static void write_head(struct encoder *encoder, const struct data_quality *data_quality,
                       const char *command_line)
{
    GString *out = encoder->writer->text;
    const struct unit *unit = &data_quality->unit;
    write_string(encoder, "");
    const bool is_sampled = encoder->stacks->totals.source == COSTS_OF_SAMPLES;
    write_sample_type(encoder, is_sampled ? "samples" : "calls", "count");
    /* pprof shows the last sample type by default. */
    write_sample_type(encoder, unit->counter, unit_is_time(unit) ? "nanoseconds" : "count");

    const char *title = encoder->stacks->title;
    add_integer(encoder->message, MAPPING_ID, TITLE_MAPPING);
    add_integer(encoder->message, MAPPING_FILE, write_string(encoder, title));
    add_integer(encoder->message, MAPPING_HAS_FUNCTIONS, true);
    move_bytes(out, PROFILE_MAPPING, encoder->message);

    g_autoptr(GString) caveats = g_string_new(NULL);
    data_quality_add_caveats(caveats, data_quality);
    if (caveats->len)
        add_integer(out, PROFILE_COMMENT, write_string(encoder, caveats->str + 1));
    if (command_line)
        add_integer(out, PROFILE_COMMENT, write_string(encoder, command_line));
}

/* To pprof, a mapping of the whole address space means that addresses are as the file was linked.
 */
static uint32_t write_mapping(struct encoder *encoder, const struct location *location)
{
    if (!location->module)
        return TITLE_MAPPING;
    const uint32_t file = write_string(encoder, location->module);
    const uint32_t build_id = write_string(encoder, location->build_id);
    uint32_t id = pair_map_find(&encoder->mappings, file, build_id);
    if (id)
        return id;
    id = TITLE_MAPPING + 1 + (uint32_t)encoder->mappings.count;
    pair_map_add(&encoder->mappings, file, build_id, id);
    add_integer(encoder->message, MAPPING_ID, id);
    add_integer(encoder->message, MAPPING_LIMIT, UINT64_MAX);
    add_integer(encoder->message, MAPPING_FILE, file);
    add_integer(encoder->message, MAPPING_BUILD_ID, build_id);
    for (enum field field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED_FRAMES; field++)
        add_integer(encoder->message, field, true);
    move_bytes(encoder->writer->text, PROFILE_MAPPING, encoder->message);
    return id;
}

/* Numbers the pairs from 1. */
static uint32_t intern_pair(struct pair_map *map, uint32_t first, uint32_t second)
{
    const uint32_t known = pair_map_find(map, first, second);
    if (known)
        return known;
    pair_map_add(map, first, second, (uint32_t)map->count + 1);
    return (uint32_t)map->count;
}

/* Without a system name, pprof does not try to demangle the name. */
static uint32_t write_function(struct encoder *encoder, const struct source_frame *frame)
{
    const uint32_t name = write_string(encoder, frame->function);
    const uint32_t file = write_string(encoder, frame->file);
    const size_t count = encoder->functions.count;
    const uint32_t id = intern_pair(&encoder->functions, intern_pair(&encoder->sources, name, file),
                                    frame->first_line);
    if (id > count) {
        add_integer(encoder->message, FUNCTION_ID, id);
        add_integer(encoder->message, FUNCTION_NAME, name);
        add_integer(encoder->message, FUNCTION_FILE, file);
        add_integer(encoder->message, FUNCTION_FIRST_LINE, frame->first_line);
        move_bytes(encoder->writer->text, PROFILE_FUNCTION, encoder->message);
    }
    return id;
}

static uint32_t write_location(struct encoder *encoder, const struct location *location)
{
    for (uint32_t i = 0; i < location->frame_count; i++) {
        const uint32_t function = write_function(encoder, &location->frames[i]);
        add_integer(encoder->inner, LINE_FUNCTION, function);
        add_integer(encoder->inner, LINE_NUMBER, location->frames[i].line);
        move_bytes(encoder->location, LOCATION_LINE, encoder->inner);
    }
    const uint32_t mapping = write_mapping(encoder, location);
    add_integer(encoder->location, LOCATION_ID, ++encoder->location_count);
    add_integer(encoder->location, LOCATION_MAPPING, mapping);
    add_integer(encoder->location, LOCATION_ADDRESS, location->address);
    move_bytes(encoder->writer->text, PROFILE_LOCATION, encoder->location);
    return encoder->location_count;
}

static uint32_t write_label(struct encoder *encoder, const char *label)
{
    const struct source_frame frame = {.function = label};
    return write_location(encoder, &(struct location){.frame_count = 1, .frames = &frame});
}

/* To pprof, a tag without a text is a number. */
static void add_tag(struct encoder *encoder, const char *key, const char *text)
{
    if (!*text)
        return;
    add_integer(encoder->message, LABEL_KEY, write_string(encoder, key));
    add_integer(encoder->message, LABEL_TEXT, write_string(encoder, text));
    move_bytes(encoder->tags, SAMPLE_LABEL, encoder->message);
}

/* Returns the location of the root frame. */
static uint32_t begin_program(struct encoder *encoder, const char *name)
{
    struct origin origin;
    origin_init(&origin, name);
    g_string_truncate(encoder->tags, 0);
    for (char **tag = origin.tags; *tag; tag += 2) {
        add_tag(encoder, tag[0], tag[1]);
        origin.host = g_str_equal(tag[0], "host") ? "" : origin.host;
        origin.build_id = g_str_equal(tag[0], "build_id") ? "" : origin.build_id;
    }
    add_tag(encoder, "host", origin.host);
    add_tag(encoder, "build_id", origin.build_id);
    /* pprof would add a program up with a label of the same name. */
    g_autofree char *label = g_strconcat("[", origin.program, "]", NULL);
    origin_finish(&origin);
    return write_label(encoder, label);
}

static uint32_t find_location(struct encoder *encoder, uint32_t number)
{
    const struct stacks *stacks = encoder->stacks;
    const struct node *node = stacks_node(stacks, number);
    if (node->parent == ROOT_NODE)
        return begin_program(encoder, stacks_label(stacks, number));
    uint32_t *known = &encoder->label_locations[node->label];
    if (!*known)
        *known = costs_have_stacks(stacks->totals.source)
                     ? write_location(encoder,
                                      &location_set_at(encoder->locations, node->label)->location)
                     : write_label(encoder, stacks_label(stacks, number));
    return *known;
}

static void write_sample(void *context, uint32_t number)
{
    struct encoder *encoder = context;
    if (encoder->writer->failure)
        return;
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
    text_add_bytes(encoder->message, encoder->tags->str, encoder->tags->len);
    move_bytes(encoder->writer->text, PROFILE_SAMPLE, encoder->message);
    writer_advance(encoder->writer);
}

static void pass_over(void *context G_GNUC_UNUSED, uint32_t number G_GNUC_UNUSED)
{
}

static void write_profile(struct writer *writer, const struct stacks *stacks,
                          const struct location_set *locations,
                          const struct data_quality *data_quality, const char *command_line)
{
    uint32_t *label_locations =
        g_new0(uint32_t, MAX(names_count(stacks->labels), location_set_count(locations)));
    uint32_t *node_locations = g_new0(uint32_t, stacks->nodes->len);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GString) inner = g_string_new(NULL);
    g_autoptr(GString) location = g_string_new(NULL);
    g_autoptr(GString) tags = g_string_new(NULL);
    struct encoder encoder = {writer,
                              stacks,
                              locations,
                              .label_locations = label_locations,
                              .node_locations = node_locations,
                              .tags = tags,
                              .message = message,
                              .inner = inner,
                              .location = location};
    names_init(&encoder.strings);
    writer->is_binary = true;
    writer_compress(writer);
    write_head(&encoder, data_quality, command_line);
    stacks_descend(stacks, ROOT_NODE, write_sample, pass_over, &encoder);
    names_finish(&encoder.strings);
    pair_map_clear(&encoder.mappings);
    pair_map_clear(&encoder.sources);
    pair_map_clear(&encoder.functions);
    g_free(label_locations);
    g_free(node_locations);
}

bool export_pprof(struct inputs *inputs, const struct mmprof_export_options *options,
                  struct writer *writer, GError **error)
{
    g_autofree char *command_line = NULL;
    if (!command_line_find(inputs, options->command_line, &command_line, error))
        return false;
    struct stacks stacks;
    struct location_set locations;
    location_set_init(&locations);
    bool is_built = stacks_init_by_origin(&stacks, inputs, &locations, origin_name_build, error);
    if (is_built && stacks.totals.total > INT64_MAX)
        is_built = FAIL(error, EOVERFLOW,
                        "the total is past the 63 bits that pprof has; choose fewer inputs");
    if (is_built)
        write_profile(writer, &stacks, &locations, &inputs->data_quality, command_line);
    stacks_finish(&stacks);
    location_set_finish(&locations);
    return is_built;
}
