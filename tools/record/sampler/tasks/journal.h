/* The queue from the sampler's thread, which must keep up with the kernel, to the writer's, which
 * may spend a second on one file's debug information. */
#ifndef TOOLS_RECORD_SAMPLER_TASKS_JOURNAL_H
#define TOOLS_RECORD_SAMPLER_TASKS_JOURNAL_H

#include "decoder/symbols/resolver.h"

enum entry_type {
    ENTRY_FORK,        /* `number` is the parent */
    ENTRY_MAP,         /* `mapping`, whose path is `name`, and `descriptor` */
    ENTRY_EXEC,        /* closes the profile */
    ENTRY_EXIT,        /* likewise */
    ENTRY_OPEN,        /* a profile from `time` on, of the program `name` and the command `text` */
    ENTRY_FACT,        /* `name` is `text` */
    ENTRY_DOUBT,       /* `number` is an enum builder_doubt, and `text` the reason */
    ENTRY_LOST,        /* `number` samples */
    ENTRY_THREAD_NAME, /* `name` */
    ENTRY_THREAD_END,
    ENTRY_SAVE, /* `saving`, with all that came up to `time` */
    ENTRY_COST, /* `number` nanoseconds, and `cost` */
};

struct entry_cost {
    uint32_t profile; /* the process whose profile gets it */
    uint32_t count;   /* of samples */
    bool is_wait;
    bool is_untimed;
    bool is_on_last_stack; /* that of the thread's latest sample, if it has had one */
    const char *root;      /* a frame to stand before the addresses, or NULL; never freed */
    const char *leaf;      /* one to stand between the user's and the kernel's; likewise */
    uint32_t user_count, kernel_count;
};

struct journal_entry {
    enum entry_type type;
    uint32_t process, thread;
    uint64_t time;
    uint64_t number;
    char *name, *text; /* the entry's own */
    union {
        struct {
            struct mapping mapping;
            int descriptor; /* the entry's own, or -1 */
        };
        struct entry_cost cost;
        struct sample_saving *saving;
    };
    uint64_t addresses[]; /* the user's and then the kernel's, each innermost first */
};

/* A copy of `model` with room for some addresses. It takes over the texts. */
struct journal_entry *journal_entry_create(const struct journal_entry *model, size_t address_count);
void journal_entry_destroy(void *pointer);

struct journal;

struct journal *journal_create(void);
void journal_destroy(struct journal *journal);

/* Takes over the entry. The reader gets it after the next flush. */
void journal_add(struct journal *journal, struct journal_entry *entry);
#define JOURNAL_ADD(journal, ...) \
    journal_add(journal, journal_entry_create(&(struct journal_entry){.type = __VA_ARGS__}, 0))
/* Blocks while the reader is far behind, which bounds the memory. */
void journal_flush(struct journal *journal);
/* Flushes for the last time. A second call does nothing. */
void journal_close(struct journal *journal);

/* Waits for entries, which the caller frees with the array. NULL at the end. `are_last` tells
 * whether the journal is closed. */
GPtrArray *journal_read(struct journal *journal, bool *are_last);

#endif
