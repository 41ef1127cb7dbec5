/* The ring lies in the program's address space, where a stray write can reach it, so no index in
 * it is trusted. */
#include "tools/record/exact/record_decoder.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/record/base/program_title.h"
#include "tools/record/exact/counted_threads.h"

/* An exec that has not been seen to fail. */
struct pending_exec {
    bool is_native;
    char path[];
};

struct record_decoder {
    struct counted_process *process;
    int file;
    struct exact_memory *memory; /* NULL in a copy */
    struct counted_threads *threads;
    struct code_map *map;
    GHashTable *execs; /* by pid */
    GString *body;     /* of the record that is being read */
};

static struct record_decoder *make_decoder(struct destination *destination,
                                           const struct record_decoder *like)
{
    struct record_decoder *decoder = g_new0(struct record_decoder, 1);
    decoder->process = counted_process_create(destination, like ? like->process : NULL);
    decoder->map = like ? code_map_copy(like->map) : code_map_create();
    decoder->execs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    decoder->body = g_string_new(NULL);
    return decoder;
}

struct record_decoder *record_decoder_create(struct destination *destination,
                                             struct function_tables *files,
                                             const struct record_decoder *parent)
{
    /* The file is sparse, but its size counts against the limit all the same. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    const uint64_t size =
        MAX(MIN(limit.rlim_cur, EXACT_LARGEST_MEMORY), 2 * sizeof(struct exact_memory));
    const int file = memfd_create(EXACT_TOOL_NAME, MFD_CLOEXEC);
    void *memory =
        file >= 0 && ftruncate(file, (off_t)size) == 0
            ? mmap(NULL, sizeof(struct exact_memory), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
            : MAP_FAILED;
    if (memory == MAP_FAILED) {
        const int cause = errno;
        close(file);
        errno = cause;
        return NULL;
    }
    struct record_decoder *decoder = make_decoder(destination, parent);
    decoder->threads = counted_threads_create(decoder->process, files);
    decoder->file = file;
    decoder->memory = memory;
    return decoder;
}

struct record_decoder *record_decoder_copy(const struct record_decoder *decoder)
{
    const struct counted_process *process = decoder->process;
    struct record_decoder *copy = make_decoder(process->destination, decoder);
    copy->file = decoder->file;
    copy->process->id = process->id;
    copy->process->started = process->started;
    g_array_append_vals(copy->process->totals, process->totals->data, process->totals->len);
    copy->threads = counted_threads_copy(decoder->threads, copy->process);
    return copy;
}

void record_decoder_destroy(struct record_decoder *decoder)
{
    if (decoder->memory) {
        munmap(decoder->memory, sizeof *decoder->memory);
        close(decoder->file);
    }
    counted_threads_destroy(decoder->threads);
    code_map_destroy(decoder->map);
    g_hash_table_unref(decoder->execs);
    g_string_free(decoder->body, TRUE);
    g_free(decoder);
}

int record_decoder_file(const struct record_decoder *decoder)
{
    return decoder->file;
}

struct counted_process *record_decoder_process(const struct record_decoder *decoder)
{
    return decoder->process;
}

/* The text of a record with a struct exact_event. */
static const char *find_text(const struct record_decoder *decoder)
{
    return decoder->body->str + sizeof(struct exact_event);
}

static bool take_program(struct record_decoder *decoder, const struct exact_event *record)
{
    struct counted_process *process = decoder->process;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    const char *end = decoder->body->str + decoder->body->len;
    for (char *word = decoder->body->str + sizeof *record; word < end; word += strlen(word) + 1)
        g_ptr_array_add(words, word);
    if (words->len < 2 || process->program)
        return false;
    g_ptr_array_add(words, NULL);
    char **arguments = (char **)words->pdata + 2;
    g_autofree char *file_name = g_path_get_basename(words->pdata[1]);
    process->cpu_features = g_strdup(words->pdata[0]);
    process->program = program_name(words->pdata[1], arguments);
    process->command = g_strjoinv(" ", arguments);
    process->id = (uint32_t)record->value;
    g_strlcpy(process->kernel_name, file_name, sizeof process->kernel_name);
    return true;
}

static void take_exec(struct record_decoder *decoder, const struct exact_event *record,
                      bool has_failed)
{
    void *id = GUINT_TO_POINTER(record->value);
    if (record->value == decoder->process->id)
        decoder->process->ending = has_failed ? ENDING_UNSEEN : ENDING_EXEC;
    if (has_failed || (!record->label && record->value != decoder->process->id)) {
        g_hash_table_remove(decoder->execs, id);
        return;
    }
    const size_t size = strlen(find_text(decoder)) + 1;
    struct pending_exec *exec = g_malloc(sizeof *exec + size);
    exec->is_native = record->label;
    memcpy(exec->path, find_text(decoder), size);
    g_hash_table_insert(decoder->execs, id, exec);
}

static bool take(struct record_decoder *decoder, enum exact_type type)
{
    struct counted_process *process = decoder->process;
    struct exact_event record;
    if (type >= EXACT_REGION)
        return code_map_add(decoder->map, type, decoder->body->str, decoder->body->len);
    if (decoder->body->len < sizeof record)
        return false;
    memcpy(&record, decoder->body->str, sizeof record);
    if (type == EXACT_PROGRAM || !process->program)
        return type == EXACT_PROGRAM && take_program(decoder, &record);

    switch (type) {
    case EXACT_FORKED:
        process->id = (uint32_t)record.value;
        return true;
    case EXACT_INVALID:
    case EXACT_INCOMPLETE:
        counted_process_doubt(process, type == EXACT_INVALID ? BUILDER_INVALID : BUILDER_INCOMPLETE,
                              find_text(decoder));
        return true;
    case EXACT_INPUT:
        process->inputs |= 1U << record.value % EXACT_INPUT_COUNT;
        return true;
    case EXACT_TIMER:
        builder_add_doubt(counted_process_builder(process), BUILDER_WARNING,
                          "the program set a kernel timer, and saw real time pass from then on");
        return true;
    case EXACT_EXEC:
    case EXACT_EXEC_FAILED:
        take_exec(decoder, &record, type == EXACT_EXEC_FAILED);
        return true;
    case EXACT_EXIT:
    case EXACT_KILLED:
        process->ending = type == EXACT_EXIT ? ENDING_EXIT : ENDING_SIGNAL;
        process->status = (int)record.value;
        return true;
    default:
        return counted_threads_take(decoder->threads, type, &record, find_text(decoder));
    }
}

static void copy_out(const struct exact_memory *memory, uint64_t at, void *bytes, size_t size)
{
    const size_t offset = at % EXACT_RING_SIZE, first = MIN(size, EXACT_RING_SIZE - offset);
    memcpy(bytes, memory->ring + offset, first);
    memcpy((char *)bytes + first, memory->ring, size - first);
}

static void report_damage(struct counted_process *process)
{
    if (process->program)
        counted_process_doubt(process, BUILDER_INVALID,
                              "wrote over the counter's memory; look for a wild pointer in it");
}

void record_decoder_read(struct record_decoder *decoder)
{
    struct exact_memory *memory = decoder->memory;
    const uint64_t written = memory->written;
    uint64_t at = memory->read;
    bool is_sound = written - at <= EXACT_RING_SIZE && (written | at) % 8 == 0;
    while (is_sound && at != written) {
        struct exact_header header;
        copy_out(memory, at, &header, sizeof header);
        at += sizeof header;
        if (!(is_sound = header.size <= written - at))
            break;
        copy_out(memory, at, g_string_set_size(decoder->body, header.size)->str, header.size);
        at += (header.size + 7ULL) / 8 * 8;
        is_sound = header.type <= EXACT_SLOT && take(decoder, header.type);
    }
    memory->read = written;
    if (!is_sound)
        report_damage(decoder->process);
}

struct ledgers *record_decoder_finish(struct record_decoder *decoder)
{
    struct counted_process *process = decoder->process;
    struct ledgers *ledgers =
        ledgers_read(decoder->file, decoder->map, counted_threads_ledgers(decoder->threads));
    if (!ledgers->is_sound && decoder->memory && process->ending != ENDING_OUTLIVED)
        report_damage(process);
    counted_threads_finish(decoder->threads, ledgers);
    return ledgers;
}

GPtrArray *record_decoder_list_uncounted(const struct record_decoder *decoder, bool has_successor)
{
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter execs;
    void *id, *value;
    for (g_hash_table_iter_init(&execs, decoder->execs);
         g_hash_table_iter_next(&execs, &id, &value);) {
        const struct pending_exec *exec = value;
        if (!exec->is_native && has_successor)
            continue;
        struct counted_process *process =
            counted_process_create(decoder->process->destination, NULL);
        process->program = program_name(exec->path, NULL);
        process->cpu_features = g_strdup(decoder->process->cpu_features);
        process->id = GPOINTER_TO_UINT(id);
        process->ending = ENDING_UNCOUNTED;
        g_ptr_array_add(list, process);
    }
    return list;
}
