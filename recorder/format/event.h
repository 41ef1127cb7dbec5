/* Events as the file stores them, and the groups of them that carry what one has no room for. */
#ifndef MMREC_FORMAT_EVENT_H
#define MMREC_FORMAT_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "recorder/format/format.h"

enum {
    MMREC_EVENT_SIZE = 32,
    MMREC_LARGEST_GROUP = 3,
};

/* The strings that every profile starts with. */
enum mmrec_word {
    MMREC_WORD_SCOPE,
    MMREC_WORD_INSTANT,
    MMREC_WORD_VALUE,
    MMREC_WORD_COUNT,
    MMREC_WORD_THREAD_NAME,
    MMREC_WORD_TIME,
    MMREC_WORD_HIGH_BITS,
    MMREC_WORD_UNFINISHED,
    MMREC_WORD_METADATA, /* the members that are known from the start */
    MMREC_WORD_TOTAL,
};

struct mmrec_vocabulary {
    uint64_t ids[MMREC_WORD_TOTAL];
};

/* Whether a kind is a thread's name or a qualifier. */
static inline bool mmrec_vocabulary_is_fact(const struct mmrec_vocabulary *words, uint64_t kind)
{
    return kind >= words->ids[MMREC_WORD_THREAD_NAME] && kind <= words->ids[MMREC_WORD_UNFINISHED];
}

/* An event after its qualifiers. They are stored together or not at all. */
struct mmrec_group {
    uint32_t size;
    unsigned char bytes[MMREC_LARGEST_GROUP * MMREC_EVENT_SIZE];
};

static inline void mmrec_put64(unsigned char *at, uint64_t value)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    memcpy(at, &value, sizeof value);
}

static inline void mmrec_put32(unsigned char *at, uint32_t value)
{
    for (int byte = 0; byte < 4; byte++)
        at[byte] = (unsigned char)(value >> 8 * byte);
}

static inline uint64_t mmrec_get(const unsigned char *at, int size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | at[size];
    return value;
}

/* a and b must fit in 48 bits. */
static inline void mmrec_event_encode(unsigned char *at, uint64_t kind, uint64_t id,
                                      uint32_t thread, uint64_t a, uint64_t b)
{
    mmrec_put64(at, kind);
    mmrec_put64(at + 8, id);
    mmrec_put64(at + 16, thread | a << 32);
    mmrec_put64(at + 24, b | a >> 32 << 48);
}

struct mmrec_raw_event {
    uint64_t kind;
    uint64_t id;
    uint64_t a;
    uint64_t b;
};

static inline struct mmrec_raw_event mmrec_event_decode(const unsigned char *at)
{
    return (struct mmrec_raw_event){
        .kind = mmrec_get(at, 8),
        .id = mmrec_get(at + 8, 8),
        .a = mmrec_get(at + 20, 4) | mmrec_get(at + 30, 2) << 32,
        .b = mmrec_get(at + 24, 6),
    };
}

/* A scope's event is stored before its frame is popped, and the thread may have died between, or a
 * signal handler jumped out. event may be NULL. */
static inline bool mmrec_event_ends_scope(const unsigned char *event, uint64_t id, uint64_t start)
{
    struct mmrec_raw_event raw = event ? mmrec_event_decode(event) : (struct mmrec_raw_event){0};
    return event && raw.id == id && raw.a == start && raw.b <= MM_LAST_TIME;
}

static inline void mmrec_group_add(struct mmrec_group *group, uint64_t kind, uint64_t id,
                                   uint32_t thread, uint64_t a, uint64_t b)
{
    mmrec_event_encode(group->bytes + group->size, kind, id, thread, a, b);
    group->size += MMREC_EVENT_SIZE;
}

static inline void mmrec_group_qualify(struct mmrec_group *group,
                                       const struct mmrec_vocabulary *words, enum mmrec_word word,
                                       uint32_t thread, uint64_t a, uint64_t mark)
{
    mmrec_group_add(group, words->ids[word], words->ids[word], thread, a, mark);
}

static inline void mmrec_group_add_unfinished(struct mmrec_group *group,
                                              const struct mmrec_vocabulary *words, uint64_t kind,
                                              uint64_t id, uint32_t thread, uint64_t start,
                                              uint64_t end)
{
    mmrec_group_qualify(group, words, MMREC_WORD_UNFINISHED, thread, end, MM_INSTANT_MARK);
    mmrec_group_add(group, kind, id, thread, start, end);
}

static inline void mmrec_group_add_integer(struct mmrec_group *group,
                                           const struct mmrec_vocabulary *words, uint64_t kind,
                                           uint64_t id, uint32_t thread, uint64_t value)
{
    if (value > MM_VALUE_MASK)
        mmrec_group_qualify(group, words, MMREC_WORD_HIGH_BITS, thread, value >> 48,
                            MM_INTEGER_MARK);
    mmrec_group_add(group, kind, id, thread, value & MM_VALUE_MASK, MM_INTEGER_MARK);
}

#endif
