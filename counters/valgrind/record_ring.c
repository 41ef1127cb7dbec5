/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tool fills a ring that mmrec reads, and waits for mmrec when the ring is full. */
#include "counters/valgrind/record_ring.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>

enum {
    NUDGE_INTERVAL = EXACT_RING_SIZE / 4,
    BAD_CHARACTER = 0xFD,
};

struct exact_memory *record_ring_memory;

static Int hub = -1;
static Int channel = -1;
static ULong written;

Int record_ring_init(Int inherited_hub)
{
    hub = VG_(safe_fd)(inherited_hub);
    record_ring_memory = core_reserve(sizeof *record_ring_memory);
    return hub;
}

void record_ring_bequeath(bool is_inherited)
{
    KERNEL(fcntl, (UWord)hub, VKI_F_SETFD, is_inherited ? 0 : VKI_FD_CLOEXEC);
}

static void disconnect(void)
{
    if (channel >= 0)
        VG_(close)(channel);
    channel = -1;
}

static bool send_byte(Int socket, char byte)
{
    Word result;
    do
        result = KERNEL(sendto, (UWord)socket, (UWord)&byte, 1, MSG_NOSIGNAL);
    while (result == -EINTR);
    return result == 1;
}

static bool receive_descriptors(Int descriptors[static 2])
{
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(Int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    Word result;
    do
        result = KERNEL(recvmsg, (UWord)hub, (UWord)&message);
    while (result == -EINTR);
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (result != 1 || !header || header->cmsg_len != CMSG_LEN(2 * sizeof(Int)))
        return false;
    VG_(memcpy)(descriptors, control + CMSG_LEN(0), 2 * sizeof(Int));
    return true;
}

static bool map_memory(UWord flags, Int file)
{
    return core_map(record_ring_memory, sizeof *record_ring_memory, flags, file);
}

void record_ring_connect(void)
{
    disconnect();
    written = 0;
    Int descriptors[2];
    if (send_byte(hub, 0) && receive_descriptors(descriptors)) {
        channel = VG_(safe_fd)(descriptors[0]);
        if (!map_memory(VKI_MAP_SHARED, descriptors[1]))
            disconnect();
        VG_(close)(descriptors[1]);
    }
    if (channel < 0) {
        bool is_apart_from_parent = map_memory(VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS, -1);
        tl_assert(is_apart_from_parent);
    }
}

static bool receive(void *bytes, SizeT size)
{
    while (size) {
        Word count = KERNEL(read, (UWord)channel, (UWord)bytes, size);
        if (count == -EINTR)
            continue;
        if (count <= 0) {
            disconnect();
            return false;
        }
        bytes = (char *)bytes + count;
        size -= (SizeT)count;
    }
    return true;
}

static void call(enum exact_call what)
{
    if (!send_byte(channel, (char)what))
        disconnect();
}

/* Returns once mmrec has read every record, with the number of functions that follow. */
static ULong wait_for_reader(void)
{
    ULong count = 0;
    call(EXACT_CALL_WAIT);
    return receive(&count, sizeof count) ? count : 0;
}

/* Makes sure that the ring has room for the next NUDGE_INTERVAL records. */
static void start_stretch(void)
{
    /* Pairs with mmrec's release: it has done with the records that are about to be overwritten. */
    if (written + NUDGE_INTERVAL - record_ring_memory->read > EXACT_RING_SIZE)
        wait_for_reader();
    else if (written)
        call(EXACT_CALL_NUDGE);
}

void record_ring_put(enum exact_type type, ThreadId thread, UInt label, ULong operand)
{
    if (UNLIKELY(written % NUDGE_INTERVAL == 0) && channel >= 0)
        start_stretch();
    if (UNLIKELY(channel < 0))
        return;
    record_ring_memory->ring[written++ % EXACT_RING_SIZE] =
        (struct exact_record){(uint16_t)type, (uint16_t)thread, label, operand};
    /* Orders the record before the count that covers it. */
    atomic_store_explicit(&record_ring_memory->written, written, memory_order_release);
}

static void put_bytes(const char *text, SizeT length, UChar barred)
{
    for (SizeT at = 0; at < length;) {
        ULong word = 0;
        UInt count = 0;
        for (; count < sizeof word && at < length; count++, at++) {
            UChar byte = (UChar)text[at];
            word |= (ULong)(byte == barred ? BAD_CHARACTER : byte) << 8 * count;
        }
        record_ring_put(EXACT_TEXT, 0, count, word);
    }
}

void record_ring_put_text(const char *text)
{
    put_bytes(text, VG_(strlen)(text), 0);
}

void record_ring_put_field(const char *field, SizeT length)
{
    put_bytes(field, length, EXACT_FIELD_SEPARATOR);
}

struct exact_function *record_ring_select(const char *path, ULong *count)
{
    record_ring_put_text(path);
    record_ring_put(EXACT_SELECT, 0, 0, 0);
    *count = wait_for_reader();
    if (!*count)
        return NULL;
    struct exact_function *functions = VG_(malloc)("exact.functions", *count * sizeof *functions);
    if (!receive(functions, *count * sizeof *functions))
        *count = 0;
    return functions;
}
