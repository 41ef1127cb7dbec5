/* The handle API's strings, those that describe the profile among them. */
#include <errno.h>

#include "recorder/lanes/process_state.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/lanes/thread.h"
#include "recorder/store/head.h"

_Static_assert(MMREC_NO_STRING == MM_INVALID_ID, "the public header repeats the format");
_Static_assert(MMREC_LAST_VIRTUAL_STRING == MM_LAST_VIRTUAL_ID, "the same");

enum {
    LONGEST_NAME = 64,
    LONGEST_VALUE = 128 * 1024,
    MOST_DESCRIPTIONS = 1000,
};

static bool begin(struct mmrec_text *text, struct mmrec_profiler *profiler, uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_thread_lane(profiler);
    if (lane)
        mmrec_text_init(text, lane, mmrec_lane_enter(lane, stack));
    return lane;
}

static mmrec_string end(struct mmrec_text *text)
{
    mmrec_string id = mmrec_text_store(text);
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
    struct mmrec_text text;
    if (!begin(&text, profiler, MMREC_STACK_ADDRESS()))
        return MMREC_NO_STRING;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].text)
            mmrec_text_add(&text, parts[i].text, parts[i].length);
        else
            mmrec_text_add_reference(&text, parts[i].id);
    }
    return end(&text);
}

mmrec_string mmrec_string_with_arguments(struct mmrec_profiler *profiler, mmrec_string label,
                                         const mmrec_string *arguments, size_t count)
{
    struct mmrec_text text;
    if (!begin(&text, profiler, MMREC_STACK_ADDRESS()))
        return MMREC_NO_STRING;
    mmrec_text_add_reference(&text, label);
    for (size_t i = 0; i < count; i++) {
        mmrec_text_add_separator(&text);
        mmrec_text_add_reference(&text, arguments[i]);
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
