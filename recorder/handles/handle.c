/* The handle API: opens, flushes and closes profilers, and stores their strings. The API's
 * events are in recorder/lanes/event_writer.c. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "recorder/lanes/options.h"
#include "recorder/lanes/process_state.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/lanes/thread.h"
#include "recorder/store/head.h"

/* A site's cache keeps 24 bits of a profiler's serial, and 0 marks a closed lane. */
static uint32_t next_serial(void)
{
    static _Atomic uint32_t count;
    return count++ % MMREC_LAST_SERIAL + 1;
}

static int set_up(struct mmrec_profiler *profiler, const char *path,
                  const struct mmrec_grant *grant, const struct mmrec_options *options)
{
    int error = 0;
    if (options->flags & MMREC_GIVEN_TIMES)
        mmrec_counter_init_given(&profiler->counter, options->counter, options->monotonic_start);
    else
        error = mmrec_counter_init(&profiler->counter, options->counter, options->monotonic_start,
                                   options->error, options->error_size);
    if (error)
        return error;
    error = mmrec_store_init(&profiler->store, path, grant, options, &profiler->counter);
    if (error)
        return mmrec_options_fail(options, error, "cannot create", path);

    profiler->process = mmrec_process_identity();
    profiler->serial = next_serial();
    profiler->period_ring = grant ? grant->period_ring : 0;
    profiler->drops_when_full = options->flags & MMREC_DROP_WHEN_FULL;
    profiler->words = profiler->store.header->words;
    mmrec_system_thread_name(profiler->program_thread_name);
    mmrec_pool_init(&profiler->pool, &profiler->store, options->pool_size);
    mmrec_thread_follow();
    mmrec_flusher_init(&profiler->flusher, &profiler->pool,
                       options->flags | (mmrec_thread.is_followed ? 0 : MMREC_NO_FLUSHER));
    mmrec_process_add(profiler);
    return 0;
}

static int create(struct mmrec_profiler **handle, const char *path, const struct mmrec_grant *grant,
                  const struct mmrec_options *given)
{
    struct mmrec_options options;
    int error = mmrec_options_copy(&options, given);
    if (error)
        return error;
    if (!handle || !path)
        return mmrec_options_fail(&options, -EINVAL, "cannot create", "a profile with no path");
    if (options.keep_last || options.triggers)
        return mmrec_options_fail(&options, -ENOTSUP, "cannot use",
                                  "keep_last without mmrec_start");
    mmrec_options_complete(&options);

    struct mmrec_profiler *profiler =
        mmrec_process_get() ? mmrec_system_map(sizeof *profiler) : NULL;
    if (!profiler)
        return mmrec_options_fail(&options, -ENOMEM, "cannot create", path);
    profiler->references = 1;
    error = set_up(profiler, path, grant, &options);
    if (error)
        mmrec_profiler_unreference(profiler);
    else
        *handle = profiler;
    return error;
}

int mmrec_profiler_open_granted(struct mmrec_profiler **profiler, const char *path,
                                const struct mmrec_grant *grant,
                                const struct mmrec_options *options)
{
    if (profiler)
        *profiler = NULL;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    int error = create(profiler, path, grant, options);
    mmrec_shield_lower(&shield);
    return error;
}

int mmrec_profiler_open(struct mmrec_profiler **profiler, const char *path,
                        const struct mmrec_options *options)
{
    return mmrec_profiler_open_granted(profiler, path, NULL, options);
}

int mmrec_profiler_flush(struct mmrec_profiler *profiler)
{
    if (!mmrec_process_owns(profiler))
        return -EBADF;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    int error = -EBUSY;
    if (mmrec_lock_take(&profiler->control_lock)) {
        if (mmrec_flush_lock_shut(&profiler->flush_lock, false))
            error = mmrec_flusher_order(&profiler->flusher, MMREC_ORDER_FLUSH, 0);
        /* A flush that is still under way must not meet new writes. */
        if (error == -ETIMEDOUT)
            mmrec_flush_lock_shut(&profiler->flush_lock, true);
        else
            mmrec_flush_lock_reopen(&profiler->flush_lock);
        mmrec_lock_release(&profiler->control_lock);
    }
    mmrec_shield_lower(&shield);
    return error;
}

/* Returns -EBUSY or -ETIMEDOUT if some thread may still be using the profiler. */
static int complete(struct mmrec_profiler *profiler)
{
    /* Only this thread can read its own events, for the ends of its open scopes. */
    struct mmrec_lane *own = mmrec_thread_find_lane(profiler);
    if (own && !mmrec_lane_is_busy(own))
        mmrec_lane_now(own, true);
    mmrec_lanes_close(profiler);
    if (!mmrec_process_remove(profiler) || !mmrec_lock_take(&profiler->control_lock))
        return -EBUSY;
    bool alone = mmrec_flush_lock_shut(&profiler->flush_lock, true);
    mmrec_lanes_close(profiler); /* those that were being created */
    mmrec_lanes_reclaim(profiler);
    if (!alone) {
        mmrec_flusher_order(&profiler->flusher, MMREC_ORDER_RETIRE, 0);
        return -EBUSY;
    }
    return mmrec_flusher_order(&profiler->flusher, MMREC_ORDER_CLOSE,
                               mmrec_counter_shared_time(&profiler->counter));
}

int mmrec_profiler_close(struct mmrec_profiler *profiler)
{
    if (!mmrec_process_owns(profiler))
        return profiler ? -EBADF : 0;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    int error = complete(profiler);
    int first_error = profiler->store.control->error;
    if (error != -EBUSY && error != -ETIMEDOUT) {
        mmrec_file_put_away(&profiler->store.profile);
        mmrec_file_put_away(&profiler->store.side);
        mmrec_thread_sweep();
        mmrec_profiler_unreference(profiler);
    }
    mmrec_shield_lower(&shield);
    return first_error ? first_error : error;
}

const char *mmrec_profiler_path(const struct mmrec_profiler *profiler)
{
    return profiler ? profiler->store.profile.path : NULL;
}

uint64_t mmrec_profiler_lost(const struct mmrec_profiler *profiler)
{
    return mmrec_process_owns(profiler) ? profiler->store.header->lost : 0;
}

void mmrec_profiler_add_lost(struct mmrec_profiler *profiler, uint64_t count)
{
    if (mmrec_process_owns(profiler))
        mmrec_store_add_lost(&profiler->store, count);
}

/* Strings, and the metadata that is made of them */

_Static_assert(MMREC_NO_STRING == MM_INVALID_ID, "the public header repeats the format");
_Static_assert(MMREC_LAST_VIRTUAL_STRING == MM_LAST_VIRTUAL_ID, "the same");

enum {
    LONGEST_NAME = 64,
    LONGEST_VALUE = 128 * 1024,
    MOST_DESCRIPTIONS = 1000,
};

static bool begin(struct mmrec_string_writer *text, struct mmrec_profiler *profiler,
                  uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_thread_lane(profiler);
    if (lane)
        mmrec_string_writer_init(text, lane, mmrec_lane_enter(lane, stack));
    return lane;
}

static mmrec_string end(struct mmrec_string_writer *text)
{
    mmrec_string id = mmrec_string_writer_store(text);
    if (text->lane && !text->lane->is_shared)
        mmrec_lane_leave(text->lane);
    return id;
}

mmrec_string mmrec_string_create(struct mmrec_profiler *profiler, const char *text)
{
    if (!text)
        return MMREC_NO_STRING;
    struct mmrec_string_part part = {text, strnlen(text, MMREC_LONGEST_STRING + 1), 0};
    return mmrec_string_compose(profiler, &part, 1);
}

mmrec_string mmrec_string_compose(struct mmrec_profiler *profiler,
                                  const struct mmrec_string_part *parts, size_t count)
{
    struct mmrec_string_writer text;
    if (!begin(&text, profiler, MMREC_STACK_ADDRESS()))
        return MMREC_NO_STRING;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].text)
            mmrec_string_writer_add(&text, parts[i].text, parts[i].length);
        else
            mmrec_string_writer_add_reference(&text, parts[i].id);
    }
    return end(&text);
}

mmrec_string mmrec_string_with_arguments(struct mmrec_profiler *profiler, mmrec_string label,
                                         const mmrec_string *arguments, size_t count)
{
    struct mmrec_string_writer text;
    if (!begin(&text, profiler, MMREC_STACK_ADDRESS()))
        return MMREC_NO_STRING;
    mmrec_string_writer_add_reference(&text, label);
    for (size_t i = 0; i < count; i++) {
        mmrec_string_writer_add_separator(&text);
        mmrec_string_writer_add_reference(&text, arguments[i]);
    }
    return end(&text);
}

int mmrec_string_map(struct mmrec_profiler *profiler, const mmrec_string *virtual_ids, size_t count,
                     mmrec_string target)
{
    if (!mmrec_process_owns(profiler))
        return -EBADF;
    if (target < MM_FIRST_DIRECT_ID || !mmrec_string_is_valid(profiler, target))
        return -EINVAL;
    for (size_t i = 0; i < count; i++)
        if (virtual_ids[i] > MM_LAST_VIRTUAL_ID)
            return -EINVAL;

    /* One lane takes every entry, so that the last call is the last in the file. */
    struct mmrec_lane *lane = mmrec_lane_lock_shared(profiler, 0);
    if (!lane)
        return -ENOBUFS;
    unsigned char entry[MMREC_INDEX_ENTRY_SIZE];
    mmrec_put64(entry + sizeof(uint64_t), target - MM_FIRST_DIRECT_ID);
    size_t done = 0;
    for (; done < count; done++) {
        mmrec_put64(entry, virtual_ids[done]);
        if (!mmrec_lane_append(lane, MM_STREAM_INDEX, entry, sizeof entry))
            break;
    }
    mmrec_lane_unlock_shared(lane);
    return done == count ? 0 : -ENOBUFS;
}

static bool is_free_name(const char *name)
{
    static const char *const taken[] = {"version", "monotonic_start", "program", "clock",
                                        "io",      "direct_io",       "lost",    "complete"};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        if (strcmp(name, taken[i]) == 0)
            return false;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return length && length <= LONGEST_NAME && !name[length];
}

/* The description is a chain of strings, each the one before it and one more member. */
static int add_member(struct mmrec_profiler *profiler, const char *member, size_t length)
{
    _Atomic uint64_t *description = &profiler->store.header->description;
    uint64_t earlier = *description, longer;
    do {
        struct mmrec_string_part parts[] = {{earlier ? NULL : "", 0, earlier}, {member, length, 0}};
        longer = mmrec_string_compose(profiler, parts, 2);
        if (longer == MMREC_NO_STRING)
            return -ENOBUFS;
    } while (!atomic_compare_exchange_strong(description, &earlier, longer));
    return 0;
}

int mmrec_profiler_describe_number(struct mmrec_profiler *profiler, const char *name,
                                   uint64_t number)
{
    char member[LONGEST_NAME + 32];
    int length =
        snprintf(member, sizeof member, "\"%.*s\":%" PRIu64 ",", LONGEST_NAME, name, number);
    return add_member(profiler, member, (size_t)length);
}

int mmrec_profiler_describe(struct mmrec_profiler *profiler, const char *name, const char *value)
{
    if (!mmrec_process_owns(profiler))
        return -EBADF;
    if (!name || !value || !is_free_name(name))
        return -EINVAL;
    if (profiler->descriptions++ >= MOST_DESCRIPTIONS)
        return -E2BIG;
    int saved_errno = errno, error = -ENOMEM;
    size_t room = (size_t)MMREC_JSON_EXPANSION * LONGEST_VALUE + MMREC_BLOCK_SIZE;
    unsigned char *member = mmrec_system_map(room);
    if (member)
        error = add_member(profiler, (const char *)member,
                           mmrec_metadata_encode_member(member, name, value, LONGEST_VALUE));
    mmrec_system_unmap(member, room);
    errno = saved_errno;
    return error;
}
