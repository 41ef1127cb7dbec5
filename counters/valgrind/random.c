/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Both the kernel's and the processor's random numbers are replaced. Threads share no sequence,
 * so what one draws does not depend on when the others ran. */
#include "counters/valgrind/random.h"

#include <linux/random.h>

#include "counters/valgrind/loaded_object.h"
#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/threads.h"

enum {
    DEVICE_RANDOM = 1 << 8 | 8,
    DEVICE_URANDOM = 1 << 8 | 9,
};

static ULong states[EXACT_MOST_THREADS + 1];

/* The SplitMix64 generator. */
static ULong draw(ThreadId thread)
{
    ULong value = states[thread] += 0x9E3779B97F4A7C15ULL;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9ULL;
    value = (value ^ value >> 27) * 0x94D049BB133111EBULL;
    return value ^ value >> 31;
}

void random_create_thread(ThreadId parent, ThreadId child)
{
    states[child] = draw(parent);
}

void random_fork_parent(ThreadId thread)
{
    draw(thread);
}

void random_fork_child(ThreadId thread)
{
    random_create_thread(thread, thread);
}

void random_fill(ThreadId thread, UChar *bytes, SizeT size)
{
    for (SizeT at = 0; at < size; at += sizeof(ULong)) {
        ULong value = draw(thread);
        VG_(memcpy)(bytes + at, &value, VG_MIN(size - at, sizeof value));
    }
}

static bool is_random_device(UWord file)
{
    struct vg_stat status;
    return VG_(fstat)((Int)file, &status) == 0 && VKI_S_ISCHR(status.mode) &&
           (status.rdev == DEVICE_RANDOM || status.rdev == DEVICE_URANDOM);
}

void random_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result)
{
    if (number == SYS_getrandom) {
        random_fill(thread, (UChar *)arguments[0], result);
    } else if ((number == SYS_read || number == SYS_pread64) && is_random_device(arguments[0])) {
        random_fill(thread, (UChar *)arguments[1], result);
    } else if (number == SYS_readv && is_random_device(arguments[0])) {
        for (const struct vki_iovec *part = (const struct vki_iovec *)arguments[1]; result;
             part++) {
            SizeT size = VG_MIN(result, part->iov_len);
            random_fill(thread, part->iov_base, size);
            result -= size;
        }
    }
}

ULong random_draw_for_processor(void)
{
    return 1ULL << 32 | (UInt)draw(running.thread);
}

/* Hash seeds. A size and flags do not tell a seed from a secret: systemd asks getrandom for a
 * UUID exactly as Rust asks for its keys. So Python's seed is known by where it is stored, and
 * Rust's by the function that asks. Perl takes its seed from the environment. */

enum {
    PYTHON_SECRET_SIZE = 24,
    RUST_KEYS_SIZE = 16,
    LIBC_STACK_WORDS = 24,  /* between the system call and its caller's return address, at most */
    LIBC_INSTRUCTIONS = 48, /* from the system call to that address, at most */
    LONGEST_FUNCTION = 1 << 18,
};

/* Each thread's last call of getrandom, if that may have been for Rust's keys. */
static struct key_request {
    UChar *keys;
    ULong instructions;
} requests[EXACT_MOST_THREADS + 1];

static Addr *rust_returns;
static UInt rust_return_count;

const char *random_choose_seed_setting(Addr entry)
{
    /* A seed of 0 also turns PERL_PERTURB_KEYS off, unless the user has set that. */
    bool needs_seed = !VG_(getenv)("PERL_HASH_SEED") && loaded_object_mentions(entry, "perl_parse");
    return needs_seed ? "PERL_HASH_SEED=0" : NULL;
}

/* Python does not ask at all where PYTHONHASHSEED is a number. */
static bool is_python_secret(Addr buffer)
{
    const char *choice = VG_(getenv)("PYTHONHASHSEED");
    return !(choice && VG_(strcmp)(choice, "random") == 0) &&
           loaded_object_find_symbol(buffer, "_Py_HashSecret") == buffer;
}

/* A core::panic::Location starts with the address and the length of a source file's path. */
static bool is_location_in_rust_random(Addr location)
{
    char path[256] = "";
    const Addr *words = (const Addr *)location;
    if (location % sizeof(Addr) || !guest_can_read(location, 2 * sizeof(Addr)) ||
        words[1] >= sizeof path || !guest_can_read(words[0], words[1]))
        return false;
    VG_(memcpy)(path, (const char *)words[0], words[1]);
    const char *file = VG_(strstr)(path, "library/std/src/sys/");
    return file && (VG_(strstr)(file, "/random/linux.rs") || VG_(strstr)(file, "unix/rand.rs"));
}

/* Rust's function that calls getrandom has no symbol in a stripped program, but it can panic,
 * and so refers to its source file. Any four of its bytes may be that reference, as a relative
 * or an absolute address. */
static bool is_in_rust_random(Addr address)
{
    Addr start, end;
    if (!VG_(am_is_valid_for_client)(address, 1, VKI_PROT_EXEC) ||
        !loaded_object_find_function(address, &start, &end) || end - start > LONGEST_FUNCTION ||
        !guest_can_read(start, end - start))
        return false;
    for (Addr at = start; at + sizeof(Int) <= end; at++) {
        Int operand;
        VG_(memcpy)(&operand, (const void *)at, sizeof operand);
        if (is_location_in_rust_random(at + sizeof operand + (Addr)operand) ||
            is_location_in_rust_random((UInt)operand))
            return true;
    }
    return false;
}

bool random_is_rust_return(Addr address)
{
    for (UInt i = 0; i < rust_return_count; i++)
        if (rust_returns[i] == address)
            return true;
    return false;
}

/* libc's frames also hold return addresses of earlier calls, so the keys are not fixed until the
 * thread does return to one. */
static void await_rust_return(ThreadId thread, UChar *keys)
{
    const Addr *word = (const Addr *)VG_(get_SP)(thread);
    for (UInt i = 0; i < LIBC_STACK_WORDS && guest_can_read((Addr)word, sizeof *word);
         i++, word++) {
        if (!is_in_rust_random(*word))
            continue;
        requests[thread] = (struct key_request){keys, record_ring_memory->instructions[thread]};
        if (random_is_rust_return(*word))
            continue;
        rust_returns =
            VG_(realloc)("exact.returns", rust_returns, (rust_return_count + 1) * sizeof(Addr));
        rust_returns[rust_return_count++] = *word;
        VG_(discard_translations)(*word, 1, "exact.hashes");
    }
}

void random_fix_rust_keys(void)
{
    struct key_request *request = &requests[running.thread];
    if (request->keys && running.instructions - request->instructions <= LIBC_INSTRUCTIONS)
        random_fill(running.thread, request->keys, RUST_KEYS_SIZE);
    request->keys = NULL;
}

void random_seed_hashes_after_call(ThreadId thread, UInt number, const UWord *arguments)
{
    if (number != SYS_getrandom)
        return;
    UChar *buffer = (UChar *)arguments[0];
    SizeT size = arguments[1];
    requests[thread].keys = NULL;
    if (size == RUST_KEYS_SIZE && (UInt)arguments[2] == GRND_INSECURE)
        await_rust_return(thread, buffer);
    else if (size == PYTHON_SECRET_SIZE && is_python_secret((Addr)buffer))
        random_fill(thread, buffer, size);
}
