/* The reader of .mm_profdata files: joins this folder's parts into one format. */
#include "decoder/mm/reader.h"

#include <inttypes.h>

#include "decoder/mm/event_arguments.h"
#include "decoder/mm/metadata.h"
#include "decoder/mm/pass.h"

struct reader {
    struct mm_file file;
    struct mm_strings strings;
    struct mm_labels labels;
    struct mm_events events;
    struct mm_pass pass;
    struct mm_arguments *arguments; /* NULL until some are asked for */
};

static bool recognise(const uint8_t *head, size_t size)
{
    return size >= strlen(MM_FILE_MAGIC) && memcmp(head, MM_FILE_MAGIC, strlen(MM_FILE_MAGIC)) == 0;
}

/* `id` is 0 if the file is known to have none. */
static void read_metadata(struct reader *reader, uint64_t id)
{
    struct profile *profile = reader->file.profile;
    enum mm_metadata found = MM_METADATA_UNREADABLE;
    profile->offer = OFFER_INTERVALS;
    if (id && mm_strings_expand_name(&reader->strings, id, MM_EXPAND_ALL))
        found = mm_metadata_parse(profile, reader->strings.text->str);
    /* A writer that died at birth had no time to say that it was the sampler. */
    const bool is_blank = reader->file.sizes[MM_STREAM_EVENTS] <= MM_HEADER_SIZE &&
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
static struct reader *open_strings(struct profile *profile)
{
    struct reader *reader = g_new0(struct reader, 1);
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
    struct reader *reader = open_strings(profile);
    if (reader)
        read_metadata(reader, MM_METADATA_ID);
}

static void open_reader(struct profile *profile)
{
    struct reader *reader = open_strings(profile);
    if (!reader)
        return;
    mm_labels_init(&reader->labels, &reader->strings);
    mm_events_init(&reader->events, &reader->file, &reader->labels);
    mm_pass_begin(&reader->pass, &reader->events, FORWARD);
    read_metadata(reader, reader->labels.metadata_id);
}

static void close_reader(void *opaque)
{
    struct reader *reader = opaque;
    mm_pass_end(&reader->pass);
    mm_arguments_destroy(reader->arguments);
    mm_events_finish(&reader->events);
    mm_labels_finish(&reader->labels);
    mm_strings_finish(&reader->strings);
    mm_file_finish(&reader->file);
    g_free(reader);
}

static void rewind_reader(void *opaque, enum direction direction)
{
    struct reader *reader = opaque;
    mm_pass_begin(&reader->pass, &reader->events, direction);
}

static bool read_batch(void *opaque, struct batch *batch)
{
    struct reader *reader = opaque;
    if (!mm_pass_read(&reader->pass, batch))
        return false;
    if (reader->arguments && reader->file.profile->cost_source != COSTS_OF_SAMPLES)
        mm_arguments_prefetch(reader->arguments, batch);
    return true;
}

static struct arguments read_arguments(void *opaque, const struct event *event)
{
    struct reader *reader = opaque;
    if (!reader->arguments)
        reader->arguments = mm_arguments_create(&reader->strings);
    return mm_arguments_find(reader->arguments, event->detail);
}

const struct format mm_format = {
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
