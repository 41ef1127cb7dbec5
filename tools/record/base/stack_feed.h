/* The queue on which the sampler's thread tells the driver's what the processes are in the middle
 * of, so that long calls can be probed. */
#ifndef TOOLS_RECORD_BASE_STACK_FEED_H
#define TOOLS_RECORD_BASE_STACK_FEED_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum feed_type {
    FEED_PROGRAM, /* the process has forked off, called exec or been joined, at `time` */
    FEED_MAPPING, /* it has new executable memory */
    FEED_SAMPLE,
    FEED_THREAD_END,
    FEED_PROCESS_END
};

/* Addresses are the process's. */
struct feed_frame {
    uint64_t function; /* its first instruction, or 0 */
    uint64_t place;    /* the stack pointer at its entry */
    uint64_t caller;   /* the address of the call */
};

struct feed_item {
    enum feed_type type;
    uint32_t process, thread;
    uint64_t time;
    bool is_whole; /* the stack's outer frames are known */
    size_t frame_count;
    struct feed_frame frames[]; /* the outermost first */
};

struct stack_feed;

/* NULL, with errno set, on failure. */
struct stack_feed *stack_feed_create(void);
void stack_feed_destroy(struct stack_feed *feed);

/* For the sampler's thread. The reader gets an item, which is from g_malloc, after the next flush.
 * STACK_FEED_ADD and the flush accept a NULL feed. */
void stack_feed_add(struct stack_feed *feed, struct feed_item *item);
#define STACK_FEED_ADD(feed, ...)                                                      \
    ((feed) ? stack_feed_add(feed, g_memdup2(&(struct feed_item){.type = __VA_ARGS__}, \
                                             sizeof(struct feed_item)))                \
            : (void)0)
void stack_feed_flush(struct stack_feed *feed);

/* Readable while there are items to take. */
int stack_feed_descriptor(const struct stack_feed *feed);
/* The caller frees the array, and the items with it. */
GPtrArray *stack_feed_take(struct stack_feed *feed);

#endif
