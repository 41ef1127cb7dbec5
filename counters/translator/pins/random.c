#include "counters/translator/pins/random.h"

#include <linux/random.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/code/patterns.h"

enum {
    PYTHON_SECRET_SIZE = 24,
    RUST_KEYS_SIZE = 16,
    LONGEST_SEARCH = 1 << 18,
};

static uint64_t python_secret;
static bool wants_random_hashes;

/* SplitMix64. */
uint64_t random_draw(struct thread *thread)
{
    uint64_t mixed = thread->random_state += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
}

void random_fill(struct thread *thread, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += sizeof done)
        guest_access((void *)(address + done), &(uint64_t){random_draw(thread)},
                     LESSER(size - done, sizeof done));
}

void random_note_module(const struct module *module, uint64_t start)
{
    if (module->facts.hash_secret)
        python_secret = start + (uint64_t)module->facts.hash_secret;
}

void random_note_setting(const char *setting)
{
    const char *rest = text_after(setting, "PYTHONHASHSEED=random");
    wants_random_hashes |= rest && !*rest;
}

/* Whether an address is that of a core::panic::Location in the standard library's file for
 * getrandom. A location starts with the address and the length of its file's path. */
static bool is_rust_location(uint64_t address)
{
    static const char *const endings[] = {"std/src/sys/random/linux.rs", "std/src/sys/unix/rand.rs",
                                          "std/src/sys/pal/unix/rand.rs"};
    uint64_t path[2];
    char ending[32];
    if (!mappings_find(address) || !guest_read(path, address, sizeof path))
        return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const size_t length = strlen(endings[i]);
        const uint64_t start = path[0] + path[1] - length;
        const struct mapping *mapping = mappings_find(start);
        if (path[1] >= length && mapping && mapping->protection && start + length <= mapping->end &&
            guest_read(ending, start, length) && !memcmp(ending, endings[i], length))
            return true;
    }
    return false;
}

/* A size and flags do not tell Rust's hash keys from a secret: systemd asks for a UUID in the same
 * way. A stripped program has no name for the function that asks, but that function can panic, and
 * so refers to its own source file. */
static bool is_rust_key_maker(const struct region *region)
{
    static const struct region *known;
    struct instruction instruction;
    if (!region || !region->extent.is_function)
        return false;
    const uint64_t end = LESSER(region->extent.end, region->extent.start + LONGEST_SEARCH);
    for (uint64_t at = region->extent.start;
         region != known && at < end && patterns_decode(&instruction, at);) {
        at += instruction.length;
        const uint64_t address = instruction_find_constant(&instruction, at);
        const struct mapping *mapping = mappings_find(address);
        if (mapping && mapping->protection && is_rust_location(address))
            known = region;
    }
    return region == known;
}

static bool is_hash_seed(const struct thread *thread, const struct system_call *call)
{
    if (call->arguments[1] == PYTHON_SECRET_SIZE)
        return call->arguments[0] == python_secret && !wants_random_hashes;
    if (call->arguments[1] != RUST_KEYS_SIZE || (uint32_t)call->arguments[2] != GRND_INSECURE)
        return false;
    const struct exact_frame *frame = thread->shared.top;
    while (frame->guest & EXACT_FRAME_TAIL)
        frame--;
    lock_take();
    const bool is_seed = is_rust_key_maker(frame_region(frame - 1));
    lock_release();
    return is_seed;
}

static bool is_random_device(uint64_t descriptor)
{
    enum {
        RANDOM = 1 << 8 | 8,
        URANDOM = 1 << 8 | 9
    };
    struct stat status;
    return !kernel_call(SYS_fstat, descriptor, &status) && S_ISCHR(status.st_mode) &&
           (status.st_rdev == RANDOM || status.st_rdev == URANDOM);
}

void random_after_call(struct thread *thread, const struct system_call *call, uint64_t size)
{
    const uint64_t *arguments = call->arguments;
    const bool is_pinned = settings & EXACT_PIN_RANDOM;
    struct iovec part;
    switch (call->number) {
    case SYS_getrandom:
        if (is_pinned || (settings & EXACT_PIN_HASHES && is_hash_seed(thread, call)))
            random_fill(thread, arguments[0], size);
        else if (size != sizeof(uint64_t) || arguments[2] != GRND_NONBLOCK) /* glibc's malloc */
            link_note_input(EXACT_INPUT_RANDOM, true);
        break;
    case SYS_open:
    case SYS_openat:
        if (!is_pinned && is_random_device(size))
            link_note_input(EXACT_INPUT_RANDOM, true);
        break;
    case SYS_read:
    case SYS_pread64:
        if (is_pinned && is_random_device(arguments[0]))
            random_fill(thread, arguments[1], size);
        break;
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        if (!is_pinned || !is_random_device(arguments[0]))
            break;
        for (uint64_t at = arguments[1]; size && guest_read(&part, at, sizeof part);
             at += sizeof part) {
            random_fill(thread, (uint64_t)part.iov_base, LESSER(size, part.iov_len));
            size -= LESSER(size, part.iov_len);
        }
        break;
    default:
        break;
    }
}
