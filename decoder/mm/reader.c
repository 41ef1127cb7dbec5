/* Joins this folder's parts into one format, and parses the metadata: the JSON that says which
 * process a profile is of, what it counts, and how it was made. */
#include "decoder/mm/reader.h"

#include <inttypes.h>
#include <json.h>
#include <string.h>

#include "decoder/mm/counts.h"
#include "decoder/mm/event_arguments.h"
#include "decoder/mm/pass.h"
#include "decoder/mm/sums.h"
#include "decoder/model/model.h"
#include "decoder/model/rustc.h"
#include "recorder/format/format.h"

enum mm_metadata {
    MM_METADATA_UNREADABLE,
    MM_METADATA_PLAIN,
    MM_METADATA_OF_MMREC, /* also says whether the profile was closed */
};

enum {
    LARGEST_HOOK_COST = 100000000 /* 0.1 ms. More is no measurement. */
};

/* Where the metadata says that the sums are. */
struct sums_place {
    uint64_t id;
    uint64_t summed_below;
};

/* measureme escapes `cmd` as Rust source, where \' and \0 and \u{e9} are not JSON. */
static char *repair_escapes(const char *text)
{
    GString *json = g_string_new(NULL);
    while (*text) {
        if (text[0] != '\\' || !text[1]) {
            g_string_append_c(json, *text++);
        } else if (g_str_has_prefix(text, "\\u{")) {
            char *end;
            guint64 code = g_ascii_strtoull(text + strlen("\\u{"), &end, 16);
            if (code == 0 || code > 0x10FFFF || !g_unichar_validate((gunichar)code))
                code = 0xFFFD;
            if (code < 0x80)
                g_string_append_printf(json, "\\u%04x", (unsigned)code);
            else
                g_string_append_unichar(json, (gunichar)code);
            text = *end == '}' ? end + 1 : end;
        } else {
            if (text[1] == '\'')
                g_string_append_c(json, '\'');
            else if (text[1] == '0')
                g_string_append(json, "\\ufffd");
            else
                g_string_append_len(json, text, 2);
            text += 2;
        }
    }
    return g_string_free(json, false);
}

/* NULL unless object has that member, of that type. */
static json_object *member(const json_object *object, const char *key, json_type type)
{
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return json_object_is_type(value, type) ? value : NULL;
}

static uint64_t number_member(const json_object *object, const char *key)
{
    return json_object_get_uint64(member(object, key, json_type_int));
}

static const char *text_member(struct profile *profile, const json_object *object, const char *key,
                               const char *otherwise)
{
    const char *text = json_object_get_string(member(object, key, json_type_string));
    return text && *text ? profile_keep(profile, text) : otherwise;
}

static json_object *first_element(const json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, 0) : NULL;
}

/* "units" lists pairs of a name and a factor, the base unit first. */
static void read_counter(struct profile *profile, const json_object *counter)
{
    struct unit *unit = &profile->unit;
    unit->counter = text_member(profile, counter, "name", unit->counter);
    json_object *base = first_element(first_element(member(counter, "units", json_type_array)));
    if (json_object_is_type(base, json_type_string))
        unit->name = profile_keep(profile, json_object_get_string(base));
    else if (strcmp(unit->counter, "wall-time") != 0)
        unit->name = "counts";
}

static void read_command(struct profile *profile, const json_object *top)
{
    struct process *process = &profile->process;
    process->command = text_member(profile, top, "cmd", "");
    g_autofree char *first_word = g_strndup(process->command, strcspn(process->command, " "));
    if (*first_word) {
        g_autofree char *program = g_path_get_basename(first_word);
        process->program = profile_keep(profile, program);
    }
    g_autofree char *crate = rustc_crate_name(process->command);
    process->title = crate ? profile_keep(profile, crate) : process->program;
}

static void add_facts(struct profile *profile, json_object *recorder)
{
    static const char *const in_the_model[] = {"program",
                                               "lost",
                                               "complete",
                                               "incomplete",
                                               "invalid",
                                               "title",
                                               "unit",
                                               MM_FACT_COSTS,
                                               MM_FACT_COUNTS,
                                               MM_FACT_SAMPLE_COUNTER,
                                               MM_FACT_SAMPLE_UNIT,
                                               NULL};
    json_object_object_foreach(recorder, key, value)
    {
        bool is_literal = json_object_is_type(value, json_type_int) ||
                          json_object_is_type(value, json_type_boolean);
        bool is_plain_key = *key && !key[strspn(key, G_CSET_a_2_z G_CSET_DIGITS "_")];
        const bool is_in_the_model = is_literal && (g_str_equal(key, MM_FACT_SUMS) ||
                                                    g_str_equal(key, MM_FACT_SUMMED_BELOW) ||
                                                    g_str_equal(key, MM_FACT_OVERWRITTEN));
        if (is_plain_key && !is_in_the_model && !g_strv_contains(in_the_model, key) &&
            (is_literal || json_object_is_type(value, json_type_string)))
            profile_add_fact(profile,
                             strcmp(key, "version") ? profile_keep(profile, key) : "mmrec_version",
                             json_object_get_string(value), is_literal);
    }
}

static void read_doubts(struct profile *profile, const json_object *recorder)
{
    const char *warning = text_member(profile, recorder, "warning", NULL);
    const char *invalid = text_member(profile, recorder, "invalid", NULL);
    const char *incomplete = text_member(profile, recorder, "incomplete", NULL);
    json_object *complete = member(recorder, "complete", json_type_boolean);
    if (!incomplete && complete && !json_object_get_boolean(complete))
        incomplete = "the recording was not closed, so its last events may be missing";
    if (warning)
        profile_warn(profile, "%s", warning);
    if (invalid)
        profile_warn(profile, "invalid, so its figures are not to be trusted: %s", invalid);
    if (incomplete)
        profile_warn(profile, "incomplete: %s; showing what it holds", incomplete);
    if (invalid)
        profile_add_fact(profile, FACT_WHY_INVALID, invalid, false);
    if (incomplete)
        profile_add_fact(profile, FACT_WHY_INCOMPLETE, incomplete, false);
    profile->is_invalid = invalid;
    profile->is_incomplete |= incomplete != NULL;
}

static uint64_t count_dropped(const json_object *recorder)
{
    const char *stated =
        json_object_get_string(member(recorder, MM_FACT_DROPPED_COUNT, json_type_string));
    if (stated)
        return g_ascii_strtoull(stated, NULL, 10);
    uint64_t count = 0;
    char key[sizeof MM_FACT_DROPPED "_4294967295"] = MM_FACT_DROPPED;
    const char *list;
    for (unsigned part = 2;
         (list = json_object_get_string(member(recorder, key, json_type_string))); part++) {
        for (; list && *list; list = strstr(list + 1, "; "))
            count++;
        g_snprintf(key, sizeof key, MM_FACT_DROPPED "_%u", part);
    }
    return count;
}

static void choose_counts(struct profile *profile)
{
    const struct cost_choice *choice = &profile->choice;
    const bool is_default = profile->offer == OFFER_FUNCTIONS && !choice->prefers_intervals;
    if (!choice->uses_intervals && (choice->uses_functions || choice->copies_counts || is_default))
        profile->cost_source = COSTS_OF_FUNCTIONS;
}

static void read_costs(struct profile *profile, const json_object *recorder)
{
    const char *costs = text_member(profile, recorder, MM_FACT_COSTS, "");
    if (strcmp(costs, MM_COSTS_MISSING) == 0)
        profile->offer = OFFER_MISSING;
    if (strcmp(costs, MM_COSTS_PHASES) == 0)
        profile->offer = OFFER_PHASES;
    if (strcmp(costs, MM_COSTS_FUNCTIONS) == 0)
        profile->offer = OFFER_FUNCTIONS;
    const char *counts = text_member(profile, recorder, MM_FACT_COUNTS, "");
    profile->has_counts =
        profile->offer == OFFER_FUNCTIONS ||
        (profile->offer == OFFER_INTERVALS && strcmp(costs, MM_COSTS_OF_SAMPLES) != 0 &&
         strcmp(counts, MM_COUNTS_OF_CONTEXTS) == 0);
    if (profile->has_counts)
        choose_counts(profile);
    if (strcmp(costs, MM_COSTS_OF_SAMPLES) != 0)
        return;
    const struct cost_choice *choice = &profile->choice;
    const char *counter = text_member(profile, recorder, MM_FACT_SAMPLE_COUNTER, NULL);
    /* A copy of a perf.data is read as that would be. */
    const bool is_of_perf = counter && !text_member(profile, recorder, MM_FACT_SAMPLER, NULL);
    profile->offer = is_of_perf ? OFFER_OTHER : OFFER_SAMPLES;
    if (is_of_perf && choice->uses_intervals)
        return;
    profile->cost_source = COSTS_OF_SAMPLES;
    profile->has_waits = !counter;
    profile->has_every_event =
        strcmp(text_member(profile, recorder, MM_FACT_SAMPLE_PERIOD, ""), "1") == 0;
    profile->cost_unit = (struct unit){
        counter              ? counter
        : choice->uses_waits ? "wall-time"
                             : COUNTER_CPU_TIME,
        choice->counts_samples ? "samples"
                               : text_member(profile, recorder, MM_FACT_SAMPLE_UNIT, "ns"),
    };
}

static void read_tags(struct profile *profile, json_object *tags)
{
    if (!tags)
        return;
    json_object_object_foreach(tags, key, value)
    {
        if (!json_object_is_type(value, json_type_string))
            continue;
        const struct fact tag = {.key = profile_keep(profile, key),
                                 .text = profile_keep(profile, json_object_get_string(value))};
        g_array_append_val(profile->tags, tag);
    }
}

static struct hook_cost read_hook_cost(const json_object *recorder, const char *inside,
                                       const char *outside)
{
    const uint64_t costs[] = {number_member(recorder, inside), number_member(recorder, outside)};
    return MAX(costs[0], costs[1]) > LARGEST_HOOK_COST
               ? (struct hook_cost){0}
               : (struct hook_cost){(uint32_t)costs[0], (uint32_t)costs[1]};
}

static void read_recorder_members(struct profile *profile, json_object *recorder)
{
    add_facts(profile, recorder);
    read_doubts(profile, recorder);
    read_costs(profile, recorder);
    read_tags(profile, member(recorder, MM_FACT_TAGS, json_type_object));
    struct process *process = &profile->process;
    process->host = text_member(profile, recorder, MM_FACT_HOST, NULL);
    process->program = text_member(profile, recorder, "program", process->program);
    /* "title" and "unit" are from mmprof's copies of other writers' profiles. */
    process->title = text_member(profile, recorder, "title", process->program);
    profile->unit.name = text_member(profile, recorder, "unit", profile->unit.name);
    process->pairing_name = process->title;
    const char *source = text_member(profile, recorder, MM_FACT_SOURCE, NULL);
    if (source) {
        g_autofree char *title = g_strconcat(process->title, " ", source, NULL);
        process->title = profile_keep(profile, title);
    }
    process->has_monotonic_start = member(recorder, "monotonic_start", json_type_int) != NULL;
    process->monotonic_start = number_member(recorder, "monotonic_start");
    profile->lost = number_member(recorder, "lost");
    profile->overwritten = number_member(recorder, MM_FACT_OVERWRITTEN);
    profile->lacks_totals = profile->overwritten &&
                            !number_member(recorder, MM_FACT_SUMMED_BELOW) &&
                            !number_member(recorder, MM_FACT_SAMPLE_TOTALS);
    profile->hook_cost = read_hook_cost(recorder, MM_FACT_HOOK_INSIDE, MM_FACT_HOOK_OUTSIDE);
    profile->summed_hook_cost =
        read_hook_cost(recorder, MM_FACT_SUMMED_HOOK_INSIDE, MM_FACT_SUMMED_HOOK_OUTSIDE);
    profile->dropped = count_dropped(recorder);
}

/* Fills in the profile from text, which is valid UTF-8. */
static enum mm_metadata mm_metadata_parse(struct profile *profile, const char *text,
                                          struct sums_place *sums)
{
    g_autofree char *json = repair_escapes(text);
    json_object *top = json_tokener_parse(json);
    enum mm_metadata found = MM_METADATA_UNREADABLE;
    if (json_object_is_type(top, json_type_object)) {
        profile->process.id = (uint32_t)number_member(top, "process_id");
        profile->process.start_time = number_member(top, "start_time");
        read_command(profile, top);
        read_counter(profile, member(top, "counter", json_type_object));
        json_object *recorder = member(top, "mmrec", json_type_object);
        if (recorder)
            read_recorder_members(profile, recorder);
        *sums = (struct sums_place){number_member(recorder, MM_FACT_SUMS),
                                    number_member(recorder, MM_FACT_SUMMED_BELOW)};
        found = recorder ? MM_METADATA_OF_MMREC : MM_METADATA_PLAIN;
    }
    json_object_put(top);
    return found;
}

struct mm_reader {
    struct mm_file file;
    struct mm_strings strings;
    struct mm_labels labels;
    struct mm_events events;
    struct mm_pass pass;
    struct sums_place sums;
    struct mm_arguments *arguments; /* NULL until some are asked for */
    struct mm_counts *counts;       /* likewise */
};

static bool recognise(const uint8_t *head, size_t size)
{
    return size >= strlen(MM_FILE_MAGIC) && memcmp(head, MM_FILE_MAGIC, strlen(MM_FILE_MAGIC)) == 0;
}

/* `id` is 0 if the file is known to have no metadata. */
static void read_metadata(struct mm_reader *reader, uint64_t id)
{
    struct profile *profile = reader->file.profile;
    enum mm_metadata found = MM_METADATA_UNREADABLE;
    profile->offer = OFFER_INTERVALS;
    if (id && mm_strings_expand_name(&reader->strings, id, MM_EXPAND_ALL))
        found = mm_metadata_parse(profile, reader->strings.text->str, &reader->sums);
    /* A writer that died at birth had no time to say that it was the sampler. */
    const bool is_blank = reader->file.sizes[MM_STREAM_EVENTS] <= MM_HEADER_SIZE &&
                          !reader->sums.id &&
                          (profile->is_incomplete || found == MM_METADATA_UNREADABLE);
    if (is_blank && profile->offer == OFFER_INTERVALS)
        profile->offer = OFFER_NOTHING;
    if (found == MM_METADATA_PLAIN && mm_file_lacks_closing_pages(&reader->file))
        mm_file_report_damage(&reader->file, "the file lacks its last pages");
    if (found != MM_METADATA_UNREADABLE)
        return;
    profile->is_incomplete = true;
    profile_warn(profile, "incomplete: its metadata is %s, so its unit is taken to be ns",
                 id ? "unreadable" : "missing");
}

/* NULL on failure. */
static struct mm_reader *open_strings(struct profile *profile)
{
    struct mm_reader *reader = g_new0(struct mm_reader, 1);
    profile->reader = reader;
    if (!mm_file_init(&reader->file, profile))
        return NULL;
    g_autofree char *version = g_strdup_printf("%" PRIu32, reader->file.version);
    profile_add_fact(profile, "version", version, true);
    mm_strings_init(&reader->strings, &reader->file);
    return reader;
}

static void peek(struct profile *profile)
{
    struct mm_reader *reader = open_strings(profile);
    if (reader)
        read_metadata(reader, MM_METADATA_ID);
}

static void open_reader(struct profile *profile)
{
    struct mm_reader *reader = open_strings(profile);
    if (!reader)
        return;
    mm_labels_init(&reader->labels, &reader->strings);
    mm_events_init(&reader->events, &reader->file, &reader->labels);
    mm_pass_begin(&reader->pass, &reader->events, FORWARD);
    read_metadata(reader, reader->labels.metadata_id);
    if (reader->sums.id && profile->cost_source == COSTS_OF_INTERVALS && !profile->error)
        mm_sums_read(&reader->labels, reader->sums.id, reader->sums.summed_below);
    reader->events.summed_below = reader->sums.summed_below;
}

static void close_reader(void *opaque)
{
    struct mm_reader *reader = opaque;
    mm_pass_end(&reader->pass);
    mm_arguments_destroy(reader->arguments);
    mm_counts_destroy(reader->counts);
    mm_events_finish(&reader->events);
    mm_labels_finish(&reader->labels);
    mm_strings_finish(&reader->strings);
    mm_file_finish(&reader->file);
    g_free(reader);
}

static void rewind_reader(void *opaque, enum direction direction)
{
    struct mm_reader *reader = opaque;
    mm_pass_begin(&reader->pass, &reader->events, direction);
}

static bool read_batch(void *opaque, struct batch *batch)
{
    struct mm_reader *reader = opaque;
    if (!mm_pass_read(&reader->pass, batch))
        return false;
    const enum cost_source source = reader->file.profile->cost_source;
    if (source == COSTS_OF_FUNCTIONS) {
        if (!reader->counts)
            reader->counts = mm_counts_create(&reader->events);
        mm_counts_expand(reader->counts, batch);
    } else if (reader->arguments && source == COSTS_OF_INTERVALS) {
        mm_arguments_prefetch(reader->arguments, batch);
    }
    return true;
}

static struct arguments read_arguments(void *opaque, const struct event *event)
{
    struct mm_reader *reader = opaque;
    if (!reader->arguments)
        reader->arguments = mm_arguments_create(&reader->strings);
    return mm_arguments_find(reader->arguments, event->detail);
}

const struct input_format mm_format = {
    .name = "mm_profdata",
    .extension = MM_EXTENSION,
    .recognise = recognise,
    .open = open_reader,
    .peek = peek,
    .close = close_reader,
    .rewind = rewind_reader,
    .read = read_batch,
    .arguments = read_arguments,
};
