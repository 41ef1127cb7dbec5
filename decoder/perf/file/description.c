#include "decoder/perf/file/description.h"

#include <inttypes.h>

#include "decoder/base/names.h"

enum {
    ATTRIBUTE_FIRST_SIZE = 64,
    FLAG_INHERIT = 1,
    FLAG_EXCLUDE_USER = 4,
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_FREQUENCY = 10,
    FLAG_SAMPLE_ID_ALL = 18,
    FLAG_USE_CLOCK = 25,
    UPDATE_OF_NAME = 2,
    BUILD_ID_FIELD_SIZE = 24,
    CLOCK_DATA_VERSION = 1,
};

static const char *find_generic_name(const struct perf_event *event)
{
    static const char *const hardware[] = {
        "cycles",   "instructions",  "cache-references", "cache-misses",
        "branches", "branch-misses", "bus-cycles",
    };
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
    };
    const uint32_t generic = (uint32_t)event->config; /* the upper half picks a kind of core */
    if (event->class == CLASS_HARDWARE && generic < G_N_ELEMENTS(hardware))
        return hardware[generic];
    if (event->class == CLASS_SOFTWARE && event->config < G_N_ELEMENTS(software))
        return software[event->config];
    return NULL;
}

/* A killed perf has not written the names. */
static const char *make_up_name(struct perf_file *file, const struct perf_event *event)
{
    g_autofree char *name =
        event->generic_name ? g_strconcat(event->generic_name, event->modes, NULL)
        : event->class == CLASS_TRACEPOINT
            ? g_strdup_printf("tracepoint-%" PRIu64, event->config)
            : g_strdup_printf("event-%" PRIu32 "-0x%" PRIx64, event->class, event->config);
    return text_keep_valid(file->texts, name);
}

/* The flags are C bit-fields, which a big-endian machine lays out from the top. */
static bool has_flag(const struct perf_file *file, uint64_t flags, unsigned flag)
{
    return flags >> (file->is_big_endian ? 63 - flag : flag) & 1;
}

void perf_describe_event(struct perf_file *file, struct cursor attribute, struct words ids)
{
    /* What an older, shorter attribute lacks reads as 0, which is what it means. */
    struct perf_event *event = g_new0(struct perf_event, 1);
    event->number = file->events->len;
    event->class = cursor_take_u32(&attribute);
    cursor_take_u32(&attribute); /* size */
    event->config = cursor_take_u64(&attribute);
    const uint64_t period_or_frequency = cursor_take_u64(&attribute);
    event->sample_fields = cursor_take_u64(&attribute);
    event->read_fields = cursor_take_u64(&attribute);
    const uint64_t flags = cursor_take_u64(&attribute);
    cursor_take_words(&attribute, 3, 1); /* wake-up, breakpoint type, config1, config2 */
    event->branch_options = cursor_take_u64(&attribute);
    event->user_registers = cursor_take_u64(&attribute);
    cursor_take_u32(&attribute); /* the size of stack copies */
    const int32_t clock = (int32_t)cursor_take_u32(&attribute);

    event->period = has_flag(file, flags, FLAG_FREQUENCY) ? 0 : period_or_frequency;
    event->has_sample_id_all = has_flag(file, flags, FLAG_SAMPLE_ID_ALL);
    event->clock = has_flag(file, flags, FLAG_USE_CLOCK) ? clock : PERF_CLOCK_OWN;
    event->is_inherited = has_flag(file, flags, FLAG_INHERIT);
    event->modes = has_flag(file, flags, FLAG_EXCLUDE_KERNEL) ? ":u"
                   : has_flag(file, flags, FLAG_EXCLUDE_USER) ? ":k"
                                                              : "";
    event->generic_name = find_generic_name(event);
    event->name = make_up_name(file, event);
    g_ptr_array_add(file->events, event);
    for (size_t i = 0; i < ids.count; i++) {
        const uint64_t id = words_at(&ids, i);
        g_hash_table_insert(file->events_by_id, g_memdup2(&id, sizeof id), event);
    }
}

static void name_event(struct perf_file *file, struct perf_event *event, const char *name)
{
    if (event && *name)
        event->name = text_keep_valid(file->texts, name);
}

/* u32 size, then that much text and padding. */
static const char *take_string(struct cursor *content)
{
    struct cursor string = cursor_take_part(content, cursor_take_u32(content));
    return cursor_take_text(&string);
}

static void read_event_names(struct perf_file *file, struct cursor *content)
{
    const uint32_t count = cursor_take_u32(content);
    const uint32_t attribute_size = cursor_take_u32(content);
    for (uint32_t i = 0; i < count && !content->has_overrun; i++) {
        cursor_take(content, attribute_size);
        const uint32_t id_count = cursor_take_u32(content);
        const char *name = take_string(content);
        const struct words ids = cursor_take_words(content, id_count, 1);
        if (ids.count)
            name_event(file, perf_file_find_event(file, words_at(&ids, 0)), name);
        else if (i < file->events->len)
            name_event(file, perf_file_event(file, i), name);
    }
}

static void read_command(struct perf_file *file, struct cursor *content)
{
    g_autoptr(GString) command = g_string_new(NULL);
    const uint32_t count = cursor_take_u32(content);
    for (uint32_t i = 0; i < count && !content->has_overrun; i++)
        g_string_append(g_string_append(command, i ? " " : ""), take_string(content));
    file->command = text_keep_valid(file->texts, command->str);
}

static void read_build_id(struct perf_file *file, uint16_t misc, struct cursor *body)
{
    cursor_take_u32(body); /* the machine, where guests were recorded */
    const uint8_t *field = cursor_take(body, BUILD_ID_FIELD_SIZE);
    const char *path = cursor_take_text(body);
    const unsigned mode = misc & MISC_MODE_MASK;
    if (body->has_overrun || mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER)
        return;
    struct perf_build_id id = {g_string_chunk_insert(file->texts, path),
                               .size = PERF_BUILD_ID_LIMIT};
    if (misc & MISC_BUILD_ID_SIZE)
        id.size = MIN(field[PERF_BUILD_ID_LIMIT], PERF_BUILD_ID_LIMIT);
    memcpy(id.bytes, field, id.size);
    g_array_append_val(file->build_ids, id);
}

static void read_build_ids(struct perf_file *file, struct cursor *content)
{
    while (content->left) {
        cursor_take_u32(content); /* type */
        const uint16_t misc = cursor_take_u16(content);
        const uint64_t size = cursor_take_u16(content);
        struct cursor body = cursor_take_part(content, size - PERF_RECORD_HEADER_SIZE);
        read_build_id(file, misc, &body);
    }
}

static void read_clock_data(struct perf_file *file, struct cursor *content)
{
    const uint32_t version = cursor_take_u32(content);
    cursor_take_u32(content); /* the clock, which the events name too */
    const uint64_t date = cursor_take_u64(content);
    const uint64_t time = cursor_take_u64(content);
    if (version != CLOCK_DATA_VERSION || content->has_overrun)
        return;
    file->reference_date = date;
    file->reference_time = time;
}

static void read_tracing_data(struct perf_file *file, struct cursor *content)
{
    if (!file->tracing_data)
        file->tracing_data = g_bytes_new(content->next, content->left);
}

static void note_folder(struct perf_file *file, struct cursor *content G_GNUC_UNUSED)
{
    file->is_part_of_folder = true;
}

/* A feature either has a reader, or is one string that is kept in a member of the file. */
static const struct {
    void (*read)(struct perf_file *file, struct cursor *content);
    size_t member;
} features[] = {
    [FEATURE_TRACING_DATA] = {.read = read_tracing_data},
    [FEATURE_BUILD_ID] = {.read = read_build_ids},
    [FEATURE_HOSTNAME] = {.member = offsetof(struct perf_file, hostname)},
    [FEATURE_OS_RELEASE] = {.member = offsetof(struct perf_file, os_release)},
    [FEATURE_VERSION] = {.member = offsetof(struct perf_file, perf_version)},
    [FEATURE_ARCHITECTURE] = {.member = offsetof(struct perf_file, architecture)},
    [FEATURE_CPU_DESCRIPTION] = {.member = offsetof(struct perf_file, cpu_description)},
    [FEATURE_COMMAND_LINE] = {.read = read_command},
    [FEATURE_EVENT_DESCRIPTIONS] = {.read = read_event_names},
    [FEATURE_FOLDER] = {.read = note_folder},
    [FEATURE_CLOCK_DATA] = {.read = read_clock_data},
};

bool perf_feature_is_used(uint64_t feature)
{
    return feature < G_N_ELEMENTS(features) && (features[feature].read || features[feature].member);
}

void perf_describe_feature(struct perf_file *file, uint64_t feature, struct cursor content)
{
    /* perf leaves a feature empty when it has nothing to say. */
    if (!perf_feature_is_used(feature) || !content.left)
        return;
    if (features[feature].read)
        features[feature].read(file, &content);
    else
        G_STRUCT_MEMBER(const char *, file, features[feature].member) =
            text_keep_valid(file->texts, take_string(&content));
    if (content.has_overrun)
        perf_file_report_damage(file, "part %" PRIu64 " of its description is damaged", feature);
}

static void read_attribute_record(struct perf_file *file, struct cursor body)
{
    struct cursor start = body;
    cursor_take_u32(&start);
    const uint32_t size = cursor_take_u32(&start);
    const struct cursor attribute = cursor_take_part(&body, MAX(size, ATTRIBUTE_FIRST_SIZE));
    if (body.has_overrun)
        perf_file_report_damage(file, "the description of an event is damaged");
    else
        perf_describe_event(file, attribute,
                            cursor_take_words(&body, body.left / sizeof(uint64_t), 1));
}

void perf_describe_from_record(struct perf_file *file, uint32_t type, uint16_t misc,
                               struct cursor body)
{
    if (type == RECORD_HEADER_ATTR) {
        read_attribute_record(file, body);
    } else if (type == RECORD_HEADER_BUILD_ID) {
        read_build_id(file, misc, &body);
    } else if (type == RECORD_HEADER_FEATURE) {
        const uint64_t feature = cursor_take_u64(&body);
        perf_describe_feature(file, feature, body);
    } else if (type == RECORD_EVENT_UPDATE && cursor_take_u64(&body) == UPDATE_OF_NAME) {
        struct perf_event *event = perf_file_find_event(file, cursor_take_u64(&body));
        name_event(file, event, cursor_take_text(&body));
    }
}
