#include "recorder/timers/sample_buffer.h"

#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/prctl.h>

#include "recorder/os/local_socket.h"
#include "recorder/timers/raw_calls.h"

enum {
    FEWEST_LARGE_SLOTS = 4,
    /* The buffer takes at most this fraction of a limited address space. */
    ADDRESS_SPACE_SHARE = 128,
    MAPS_CHUNK_SIZE = 4096,
    MOST_INITIAL_MAPPINGS = 512,
};

static uint64_t settings[SETTING_COUNT];
static char *settings_text; /* in the environment */
static uint64_t entry_point;

static uint32_t process;
static bool is_forked;
static atomic_bool is_active;
static atomic_int busy_count;

static atomic_bool has_greeted, has_failed;
static struct timer_buffer *_Atomic buffer;
static size_t large_slots;

/* The executable mappings at start-up, which the loader never unloads. */
static struct executable_range {
    uint64_t start, end;
} initial_mappings[MOST_INITIAL_MAPPINGS];
static size_t initial_count;

static struct timer_record *claim_in(struct timer_buffer *target, enum timer_record_kind kind,
                                     uint32_t thread)
{
    bool is_large = kind <= RECORD_SAMPLE;
    size_t slot = is_large ? EVENT_SLOTS : 0;
    size_t end = is_large ? EVENT_SLOTS + large_slots : EVENT_SLOTS;
    while (slot < end) {
        _Atomic uint64_t *word = &target->claimed[slot / 64];
        uint64_t free = ~atomic_load(word), lowest = free & -free;
        slot = slot / 64 * 64 + (free ? (size_t)__builtin_ctzll(free) : 64);
        if (!free || slot >= end || atomic_fetch_or(word, lowest) & lowest)
            continue;
        struct timer_record *record = timer_slot(target, slot);
        *record = (struct timer_record){.sequence = atomic_fetch_add(&target->sequence, 1),
                                        .time = kernel_time(CLOCK_MONOTONIC),
                                        .kind = kind,
                                        .thread = thread};
        return record;
    }
    return NULL;
}

static void publish_in(struct timer_buffer *target, struct timer_record *record)
{
    size_t offset = (size_t)((char *)record - (char *)target), first = timer_large_slot_offset(0);
    size_t slot = offset < first ? (size_t)(record - target->events)
                                 : EVENT_SLOTS + (offset - first) / LARGE_SLOT_SIZE;
    /* Orders the record's contents before mmrec's reading of them. */
    atomic_fetch_or(&target->ready[slot / 64], UINT64_C(1) << slot % 64);
}

/* Returns whether the line of /proc/self/maps is of executable memory. */
static bool parse_mapping(const char *line, struct executable_range *range)
{
    range->start = timer_parse_number(&line, 16);
    range->end = timer_parse_number(&line, 16);
    return line[2] == 'x';
}

/* Keeps the line of the executable mapping with the address or, for 0, of every one. The loader
 * puts a new library below the others, so the search for one ends early. */
static size_t read_mappings(long file, char *text, uintptr_t address)
{
    size_t line = 0, end = 0; /* of the line that is being collected after those kept */
    while (end + MAPS_CHUNK_SIZE <= PAYLOAD_LIMIT) {
        const char *chunk = text + end;
        long length = KERNEL(read, file, chunk, MAPS_CHUNK_SIZE);
        if (length <= 0)
            break;
        for (long i = 0; i < length; i++) {
            if ((text[end++] = chunk[i]) != '\n')
                continue;
            struct executable_range range;
            if (!parse_mapping(text + line, &range) || address >= range.end) {
                end = line;
                continue;
            }
            if (address)
                return end;
            line = end;
            if (!is_forked && initial_count < MOST_INITIAL_MAPPINGS)
                initial_mappings[initial_count++] = range;
        }
    }
    return line;
}

static void send_mappings(struct timer_buffer *target, uintptr_t address)
{
    long file = kernel_open("/proc/self/maps");
    struct timer_record *record = file < 0 ? NULL : claim_in(target, RECORD_MAPPINGS, process);
    if (record) {
        record->size = read_mappings(file, (char *)(record + 1), address);
        publish_in(target, record);
    } else {
        target->has_lost_mappings = true;
    }
    if (file >= 0)
        KERNEL(close, file);
}

static void send_command(struct timer_buffer *target)
{
    struct timer_record *record = claim_in(target, RECORD_COMMAND, process);
    if (!record)
        return;
    record->size = kernel_read_file("/proc/self/cmdline", (char *)(record + 1), PAYLOAD_LIMIT);
    publish_in(target, record);
}

/* Once mmrec has ended, any user can bind its socket's name. In a user namespace mmrec's user has
 * another number, but is usually the process's own. */
static bool connect_to_mmrec(long socket)
{
    struct sockaddr_un address;
    char name[TIMER_SOCKET_NAME_SIZE];
    timer_socket_name(name, settings[SETTING_SOCKET]);
    socklen_t address_size = mmrec_socket_address(&address, name);
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;
    return KERNEL(connect, socket, &address, address_size) == 0 &&
           KERNEL(getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
           (peer.uid == settings[SETTING_USER] || peer.uid == KERNEL(geteuid));
}

static bool send_greeting(long socket, long memory, uint64_t time)
{
    struct timer_greeting greeting = {.token = settings[SETTING_TOKEN],
                                      .time = time,
                                      .entry_point = entry_point,
                                      .process = process,
                                      .parent = (uint32_t)KERNEL(getppid),
                                      .is_forked = is_forked};
    KERNEL(prctl, PR_GET_NAME, greeting.name);

    union {
        struct cmsghdr header;
        int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
    } control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    control.words[CMSG_LEN(0) / sizeof(int)] = (int)memory;
    struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return KERNEL(sendmsg, socket, &message, MSG_NOSIGNAL) > 0;
}

/* RLIMIT_FSIZE holds for a memfd too, and exceeding it raises SIGXFSZ. Returns 0 if nothing fits.
 */
static size_t choose_large_slots(void)
{
    uint64_t file_limit = kernel_limit(RLIMIT_FSIZE);
    uint64_t share = kernel_limit(RLIMIT_AS) / ADDRESS_SPACE_SHARE;
    size_t count = settings[SETTING_SLOTS];
    while (count > FEWEST_LARGE_SLOTS &&
           timer_large_slot_offset(count) > (share < file_limit ? share : file_limit))
        count /= 2;
    return timer_large_slot_offset(count) <= file_limit ? count : 0;
}

static struct timer_buffer *share_buffer(long socket, long memory)
{
    uint64_t time = kernel_time(CLOCK_MONOTONIC);
    large_slots = choose_large_slots();
    size_t size = timer_large_slot_offset(large_slots);
    if (!large_slots || KERNEL(ftruncate, memory, size) != 0 ||
        KERNEL(fcntl, memory, F_ADD_SEALS, F_SEAL_SHRINK) != 0 ||
        KERNEL(flock, memory, LOCK_EX) != 0)
        return NULL;
    struct timer_buffer *target = kernel_map(size, MAP_SHARED, memory);
    if (!target)
        return NULL;
    KERNEL(madvise, target, size, MADV_DONTDUMP);
    send_command(target);
    send_mappings(target, 0);
    if (send_greeting(socket, memory, time))
        return target;
    KERNEL(munmap, target, size);
    return NULL;
}

static void greet(void)
{
    long socket = KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0)
        return;
    long memory = connect_to_mmrec(socket)
                      ? KERNEL(memfd_create, "mmrec-timers", MFD_CLOEXEC | MFD_ALLOW_SEALING)
                      : -1;
    if (memory >= 0) {
        buffer = share_buffer(socket, memory);
        KERNEL(close, memory);
    }
    KERNEL(close, socket);
}

static bool read_settings(char **environment)
{
    const char *text = NULL;
    for (char **item = environment; *item && !text; item++)
        if ((text = timer_skip_prefix(*item, MMREC_TIMERS_VARIABLE "=")))
            settings_text = *item + sizeof MMREC_TIMERS_VARIABLE;
    for (size_t i = 0; text && i < SETTING_COUNT; i++)
        settings[i] = timer_parse_number(&text, 16);
    return settings[SETTING_SOCKET] && settings[SETTING_PERIOD] &&
           settings[SETTING_SLOTS] <= MOST_LARGE_SLOTS;
}

/* Whether a seccomp filter was installed between mmrec and this program's exec. */
static bool has_new_filter(void)
{
    char status[STATUS_SIZE];
    kernel_read_file("/proc/self/status", status, sizeof status);
    return timer_count_filters(status) > settings[SETTING_FILTERS];
}

bool sample_buffer_open(char **environment)
{
    if (!read_settings(environment) || has_new_filter())
        return false;
    entry_point = getauxval(AT_ENTRY);
    process = (uint32_t)KERNEL(getpid);
    is_active = sample_buffer_get() != NULL;
    return is_active;
}

uint64_t sample_buffer_period(void)
{
    return settings[SETTING_PERIOD];
}

static bool is_own_process(void)
{
    struct timer_buffer *target = buffer;
    if (target)
        target->entering_count++;
    bool is_own = KERNEL(getpid) == process;
    if (target)
        target->entering_count--;
    return is_own;
}

bool sample_buffer_enter(void)
{
    /* Sequential consistency: either this thread sees the silence, or the silencer sees it busy. */
    busy_count++;
    if (is_active && is_own_process())
        return true;
    busy_count--;
    return false;
}

void sample_buffer_leave(void)
{
    busy_count--;
}

void sample_buffer_silence(bool is_past_exec)
{
    if (atomic_exchange(&is_active, false) && is_past_exec)
        *settings_text = '-';
}

void sample_buffer_shrink(void)
{
    /* The first page keeps the lock held, so mmrec does not take this for an exec. */
    if (buffer && !sample_buffer_is_busy())
        KERNEL(munmap, (char *)buffer + BUFFER_ALIGNMENT,
               timer_large_slot_offset(large_slots) - BUFFER_ALIGNMENT);
}

bool sample_buffer_is_busy(void)
{
    return busy_count > 0;
}

bool sample_buffer_fork(void)
{
    if (!is_active)
        return false;
    if (buffer)
        KERNEL(munmap, buffer, timer_large_slot_offset(large_slots));
    buffer = NULL;
    has_greeted = has_failed = false;
    is_forked = true;
    busy_count = 0;
    process = (uint32_t)KERNEL(getpid);
    return true;
}

struct timer_buffer *sample_buffer_get(void)
{
    if (!has_greeted && !atomic_exchange(&has_greeted, true)) {
        greet();
        has_failed = !buffer;
    }
    return buffer;
}

bool sample_buffer_has_failed(void)
{
    return has_failed;
}

uint32_t sample_buffer_process(void)
{
    return process;
}

struct timer_record *sample_buffer_claim(enum timer_record_kind kind, uint32_t thread)
{
    return sample_buffer_get() ? claim_in(buffer, kind, thread) : NULL;
}

void sample_buffer_publish(struct timer_record *record)
{
    publish_in(buffer, record);
}

void sample_buffer_note_gap(enum timer_gap gap)
{
    if (sample_buffer_get())
        buffer->gaps |= 1U << gap;
}

void sample_buffer_send_mapping(uintptr_t address)
{
    for (size_t i = 0; i < initial_count; i++)
        if (address >= initial_mappings[i].start && address < initial_mappings[i].end)
            return;
    if (sample_buffer_get() && !buffer->is_stopped)
        send_mappings(buffer, address);
}
