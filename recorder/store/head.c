#include "recorder/store/head.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "counters/meter.h"
#include "recorder/format/tags.h"
#include "recorder/os/build_id.h"
#include "recorder/os/system.h"

enum {
    LONGEST_TEXT = 12 * 1024,
    LONGEST_HOST = 255,
};
_Static_assert(MMREC_JSON_EXPANSION *(3 * LONGEST_TEXT + LONGEST_HOST + MMREC_LONGEST_TAGS) +
                       2 * MMREC_BLOCK_SIZE <
                   MMREC_LARGEST_HEAD,
               "the head fits");

/* Where the head's three pages and their contents start. */
enum {
    EVENT_PAGE = MM_HEADER_SIZE,
    INDEX_PAGE = EVENT_PAGE + MM_PAGE_HEADER_SIZE + MM_HEADER_SIZE,
    INDEX_ENTRY = INDEX_PAGE + MM_PAGE_HEADER_SIZE + MM_HEADER_SIZE,
    STRING_PAGE = INDEX_ENTRY + MMREC_INDEX_ENTRY_SIZE,
    STRING_STREAM = STRING_PAGE + MM_PAGE_HEADER_SIZE,
};

/* Its owner sees to it that there is room. */
struct text {
    unsigned char *bytes;
    size_t size;
};

__attribute__((format(printf, 2, 3))) static void print(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text->size += (size_t)vsprintf((char *)text->bytes + text->size, format, arguments);
    va_end(arguments);
}

/* The length of the well-formed UTF-8 sequence at bytes, or 0. measureme refuses metadata with
 * any other, and libc can tell only in a UTF-8 locale. */
static size_t sequence_length(const unsigned char *bytes)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= smallest[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

size_t mmrec_metadata_encode_member(unsigned char *text, const char *name, const char *value,
                                    size_t longest)
{
    struct text member = {text, 0};
    print(&member, "\"%s\":\"", name);
    const unsigned char *bytes = (const unsigned char *)value;
    for (size_t at = 0; at < longest && bytes[at];) {
        size_t length = sequence_length(bytes + at);
        if (!length || bytes[at] < ' ' || bytes[at] == '"' || bytes[at] == '\\') {
            print(&member, "\\u%04x", length ? bytes[at] : 0xFFFDU);
            at++;
        } else {
            while (length--)
                text[member.size++] = bytes[at++];
        }
    }
    print(&member, "\",");
    return member.size;
}

static void print_member(struct text *text, const char *name, const char *value)
{
    if (value)
        text->size +=
            mmrec_metadata_encode_member(text->bytes + text->size, name, value, LONGEST_TEXT);
}

static void print_reference(struct text *text, uint64_t id)
{
    text->bytes[text->size] = MM_STRING_REFERENCE;
    mmrec_put64(text->bytes + text->size + 1, id);
    text->size += 1 + sizeof id;
}

/* This process's arguments, joined by spaces; empty where the system does not tell. */
static void read_command(char command[static LONGEST_TEXT])
{
    int file = mmrec_system_open("/proc/self/cmdline", O_RDONLY);
    int64_t size = file < 0 ? 0 : mmrec_system_read(file, command, LONGEST_TEXT - 1, 0);
    mmrec_system_close(file);
    for (int64_t i = 0; i < size - 1; i++)
        if (!command[i])
            command[i] = ' ';
}

/* Empty where the system does not tell. Linux's file takes no system call that a seccomp filter
 * would have to allow anew. */
static void read_host(char host[static LONGEST_HOST + 1])
{
#ifdef __linux__
    int file = mmrec_system_open("/proc/sys/kernel/hostname", O_RDONLY);
    if (file >= 0)
        mmrec_system_read(file, host, LONGEST_HOST, 0);
    mmrec_system_close(file);
    host[strcspn(host, "\n")] = '\0';
#else
    if (gethostname(host, LONGEST_HOST) != 0)
        *host = '\0';
#endif
}

/* `scratch` is zeroed, and has LONGEST_TEXT bytes. */
static void print_host_and_tags(struct text *text, const struct mmrec_options *options,
                                char *scratch)
{
    if (!options->host)
        read_host(scratch);
    const char *host = options->host ? options->host : scratch;
    if (*host)
        text->size += mmrec_metadata_encode_member(text->bytes + text->size, MM_FACT_HOST, host,
                                                   LONGEST_HOST);
    print(text, "\"" MM_FACT_TAGS "\":{");
    char *key = scratch, *value = scratch + MMREC_LONGEST_TAG_KEY + 1;
    const char *rest = options->tags && mmrec_tags_are_valid(options->tags) ? options->tags : "";
    while (*rest) {
        rest = mmrec_tags_take(rest, key, value);
        print_member(text, key, value);
    }
    text->size -= text->bytes[text->size - 1] == ',';
    print(text, "},");
}

static uint64_t epoch_time_at(uint64_t monotonic)
{
    uint64_t now = mmrec_realtime_now();
    return now - (mmrec_monotonic_now() - monotonic);
}

static void print_fixed_metadata(struct text *text, const struct mmrec_options *options,
                                 const struct mmrec_counter *counter, const char *command)
{
    print(text, "\"process_id\":%" PRIu32 ",", (uint32_t)options->process_id);
    print_member(text, "cmd", *command ? command : options->program);
    print(text, "\"counter\":{");
    print_member(text, "name", counter->name);
    if (strcmp(counter->unit, "ns") == 0)
        print(text, "\"units\":[[\"ns\",1],[\"\xce\xbcs\",1000],[\"ms\",1000000],"
                    "[\"s\",1000000000]]},");
    else
        print(text, "\"units\":[[\"%s\",1]]},", counter->unit);
    print(text, "\"mmrec\":{\"version\":1,\"revision\":2,\"monotonic_start\":%" PRIu64 ",",
          counter->origin);
    print_member(text, "program", options->program);
    print_member(text, "clock", mmrec_counter_source_name(counter));
    print_member(text, "cpu_features", counter->cpu.features);
    print_member(text, "warning", counter->warning);
}

static void print_number(struct text *text, const char *name, uint64_t number)
{
    if (number)
        print(text, "\"%s\":%" PRIu64 ",", name, number);
}

size_t mmrec_metadata_encode(unsigned char text[static MMREC_METADATA_SIZE],
                             const struct mmrec_side_header *header,
                             const struct mmrec_verdict *verdict)
{
    uint32_t facts = atomic_load(&header->facts);
    struct text metadata = {text, 0};
    print(&metadata, "{");
    if (verdict->origin) {
        print_number(&metadata, "start_time", verdict->start_time + verdict->origin);
        print_reference(&metadata, verdict->later_metadata);
        print_number(&metadata, "monotonic_start", verdict->monotonic_start + verdict->origin);
    } else {
        print_reference(&metadata, header->words.ids[MMREC_WORD_METADATA]);
    }
    if (verdict->description)
        print_reference(&metadata, verdict->description);
    print_number(&metadata, MM_FACT_SUMS, verdict->sums);
    print_number(&metadata, MM_FACT_SUMMED_BELOW, verdict->summed_below);
    print_number(&metadata, MM_FACT_OVERWRITTEN, verdict->overwritten);
    print_number(&metadata, "inode", verdict->inode);
    if (facts & MMREC_FACT_TSC_BAN)
        print_member(&metadata, "clock", "system_call");
    if (facts & MMREC_FACT_UNNESTED)
        print_member(&metadata, MM_FACT_WARNING,
                     "intervals of the handle API could not be nested among scopes that were added "
                     "up, so self costs and the total count their time twice");
    print_member(&metadata, "invalid", mmrec_faults_explain(atomic_load(&header->faults)));
    print(&metadata, "\"io\":\"%s\",\"direct_io\":%s,\"lost\":%" PRIu64 ",\"complete\":%s}}%c",
          facts & MMREC_FACT_IO_URING ? "io_uring" : "write",
          facts & MMREC_FACT_DIRECT_IO ? "true" : "false", verdict->lost,
          verdict->complete ? "true" : "false", MM_STRING_END);
    return metadata.size;
}

static void print_vocabulary(struct text *strings, struct mmrec_vocabulary *words)
{
    static const char *const texts[] = {
        [MMREC_WORD_SCOPE] = MM_KIND_SCOPE,
        [MMREC_WORD_INSTANT] = MM_KIND_INSTANT,
        [MMREC_WORD_VALUE] = MM_KIND_VALUE,
        [MMREC_WORD_COUNT] = MM_KIND_COUNT,
        [MMREC_WORD_THREAD_NAME] = MM_KIND_THREAD_NAME,
        [MMREC_WORD_TIME] = MM_KIND_TIME,
        [MMREC_WORD_HIGH_BITS] = MM_KIND_HIGH_BITS,
        [MMREC_WORD_UNFINISHED] = MM_KIND_UNFINISHED,
    };
    for (size_t word = 0; word < sizeof texts / sizeof *texts; word++) {
        words->ids[word] = MM_FIRST_DIRECT_ID + strings->size;
        print(strings, "%s%c", texts[word], MM_STRING_END);
    }
}

static void put_magic(unsigned char *at, const char *magic)
{
    memcpy(at, magic, 4);
    mmrec_put32(at + 4, MM_VERSION);
}

static void open_stream(unsigned char *page, enum mm_stream stream, const char *magic, size_t size)
{
    mmrec_page_header_encode(page, stream, size);
    put_magic(page + MM_PAGE_HEADER_SIZE, magic);
}

int mmrec_head_write(int file, const struct mmrec_options *options,
                     const struct mmrec_counter *counter, struct mmrec_side_header *header,
                     struct mmrec_head_facts *facts)
{
    unsigned char *head = mmrec_system_map(MMREC_LARGEST_HEAD + 2 * LONGEST_TEXT);
    if (!head)
        return -ENOMEM;
    char *own_command = (char *)head + MMREC_LARGEST_HEAD;
    if (!options->command)
        read_command(own_command);

    struct text strings = {head + STRING_STREAM, MM_HEADER_SIZE};
    print_vocabulary(&strings, &header->words);
    header->words.ids[MMREC_WORD_METADATA] = MM_FIRST_DIRECT_ID + strings.size;
    facts->start_time = options->start_time ? options->start_time : epoch_time_at(counter->origin);
    print(&strings, "\"start_time\":%" PRIu64 ",", facts->start_time);
    facts->later_metadata = MM_FIRST_DIRECT_ID + strings.size;
    print_fixed_metadata(&strings, options, counter,
                         options->command ? options->command : own_command);
    print_host_and_tags(&strings, options, own_command + LONGEST_TEXT);
    if (!options->command) {
        mmrec_build_id_of_program(own_command);
        print_member(&strings, MM_FACT_BUILD_ID, *own_command ? own_command : NULL);
    }
    /* This lets mmrec tell a profile that was recorded into its folder from a copy. */
    struct mmrec_file_status status;
    if (!(options->flags & MMREC_GIVEN_TIMES) && mmrec_system_status(file, &status) == 0)
        print(&strings, "\"inode\":%" PRIu64 ",", (uint64_t)status.inode);
    print(&strings, "%c", MM_STRING_END);
    mmrec_put64(head + INDEX_ENTRY, MM_METADATA_ID);
    mmrec_put64(head + INDEX_ENTRY + sizeof(uint64_t), strings.size);
    strings.size +=
        mmrec_metadata_encode(strings.bytes + strings.size, header, &(struct mmrec_verdict){0});

    size_t size = mmrec_round_up(strings.size + MMREC_EXTENT_OVERHEAD, MMREC_BLOCK_SIZE);
    size_t string_size = size - MMREC_EXTENT_OVERHEAD;
    put_magic(head, MM_FILE_MAGIC);
    open_stream(head + EVENT_PAGE, MM_STREAM_EVENTS, MM_EVENTS_MAGIC, MM_HEADER_SIZE);
    open_stream(head + INDEX_PAGE, MM_STREAM_INDEX, MM_INDEX_MAGIC,
                MM_HEADER_SIZE + MMREC_INDEX_ENTRY_SIZE);
    open_stream(head + STRING_PAGE, MM_STREAM_STRINGS, MM_STRINGS_MAGIC, string_size);
    mmrec_extent_pad(strings.bytes + string_size, MMREC_EXTENT_OVERHEAD - STRING_STREAM);

    header->head_checksum = mmrec_checksum(head, MMREC_BLOCK_SIZE);
    header->head_end = mmrec_frontier_at(size, string_size);
    int error = mmrec_system_write(file, head, size, 0);
    mmrec_system_unmap(head, MMREC_LARGEST_HEAD + 2 * LONGEST_TEXT);
    return error;
}
