#include "tools/record/sampler/timers/timer_reader.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct ready_slot {
    uint64_t sequence;
    size_t slot;
};

/* 0 unless the file is a buffer. One that could shrink would raise SIGBUS in mmrec. */
static size_t count_large_slots(int memory)
{
    struct stat status;
    int seals = fcntl(memory, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &status) != 0 ||
        (size_t)status.st_size < timer_large_slot_offset(0))
        return 0;
    size_t count = ((size_t)status.st_size - timer_large_slot_offset(0)) / LARGE_SLOT_SIZE;
    return MIN(count, MOST_LARGE_SLOTS);
}

struct timer_reader *timer_reader_open(int memory)
{
    struct timer_reader reader = {.large_slots = count_large_slots(memory)};
    /* A lock belongs to an open file description, so mmrec needs one of its own. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", memory);
    reader.descriptor = reader.large_slots ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (reader.descriptor < 0)
        return NULL;
    reader.buffer = mmap(NULL, timer_large_slot_offset(reader.large_slots), PROT_READ | PROT_WRITE,
                         MAP_SHARED, reader.descriptor, 0);
    if (reader.buffer != MAP_FAILED)
        return g_memdup2(&reader, sizeof reader);
    close(reader.descriptor);
    return NULL;
}

void timer_reader_close(struct timer_reader *reader)
{
    if (!reader)
        return;
    reader->buffer->is_stopped = true;
    munmap(reader->buffer, timer_large_slot_offset(reader->large_slots));
    close(reader->descriptor);
    g_free(reader);
}

static int compare_slots(const void *first, const void *second)
{
    const struct ready_slot *a = first, *b = second;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* A record whose sequence is `limit` or more is left for the next time: the search may have passed
 * the slot of an earlier record of the same thread before that was ready. */
static GArray *list_ready(const struct timer_reader *reader, uint64_t limit)
{
    GArray *list = g_array_new(false, false, sizeof(struct ready_slot));
    size_t end = EVENT_SLOTS + reader->large_slots;
    for (size_t word = 0; word * 64 < end; word++)
        for (uint64_t bits = reader->buffer->ready[word]; bits; bits &= bits - 1) {
            struct ready_slot ready = {.slot = word * 64 + (size_t)__builtin_ctzll(bits)};
            if (ready.slot >= end)
                break;
            ready.sequence = timer_slot(reader->buffer, ready.slot)->sequence;
            if (ready.sequence < limit)
                g_array_append_val(list, ready);
        }
    g_array_sort(list, compare_slots);
    return list;
}

void timer_reader_drain(struct timer_reader *reader, timer_record_visitor *visit, void *context)
{
    struct timer_buffer *buffer = reader->buffer;
    uint64_t claimed_count = buffer->sequence;
    if (claimed_count == reader->read_count)
        return;
    g_autoptr(GArray) list = list_ready(reader, claimed_count);
    for (unsigned i = 0; i < list->len; i++) {
        size_t slot = g_array_index(list, struct ready_slot, i).slot;
        const struct timer_record *shared = timer_slot(buffer, slot);
        struct timer_record record = *(const volatile struct timer_record *)shared;
        record.size = slot < EVENT_SLOTS ? 0 : MIN(record.size, PAYLOAD_LIMIT);
        if (record.kind != RECORD_USAGE)
            record.name[TASK_NAME_SIZE - 1] = '\0';
        visit(context, &record, shared + 1);
        uint64_t others = ~(UINT64_C(1) << slot % 64);
        buffer->ready[slot / 64] &= others;
        /* Orders the reading of the payload before the next writer's filling of the slot. */
        buffer->claimed[slot / 64] &= others;
    }
    reader->read_count += list->len;
}

bool timer_reader_is_abandoned(const struct timer_reader *reader)
{
    return flock(reader->descriptor, LOCK_SH | LOCK_NB) == 0;
}
