#include "tools/record/base/stack_feed.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct stack_feed {
    int bell;         /* an eventfd */
    GPtrArray *batch; /* only the sampler's thread uses it */

    pthread_mutex_t lock; /* for the rest; ThreadSanitizer cannot see a GMutex */
    GPtrArray *queued;
};

struct stack_feed *stack_feed_create(void)
{
    const int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        return NULL;
    struct stack_feed *feed = g_new(struct stack_feed, 1);
    *feed = (struct stack_feed){bell, g_ptr_array_new_with_free_func(g_free),
                                .queued = g_ptr_array_new_with_free_func(g_free)};
    pthread_mutex_init(&feed->lock, NULL);
    return feed;
}

void stack_feed_destroy(struct stack_feed *feed)
{
    if (!feed)
        return;
    close(feed->bell);
    g_ptr_array_unref(feed->batch);
    g_ptr_array_unref(feed->queued);
    pthread_mutex_destroy(&feed->lock);
    g_free(feed);
}

void stack_feed_add(struct stack_feed *feed, struct feed_item *item)
{
    g_ptr_array_add(feed->batch, item);
}

void stack_feed_flush(struct stack_feed *feed)
{
    if (!feed || !feed->batch->len)
        return;
    pthread_mutex_lock(&feed->lock);
    g_ptr_array_extend_and_steal(feed->queued, feed->batch);
    pthread_mutex_unlock(&feed->lock);
    feed->batch = g_ptr_array_new_with_free_func(g_free);
    eventfd_write(feed->bell, 1);
}

int stack_feed_descriptor(const struct stack_feed *feed)
{
    return feed->bell;
}

GPtrArray *stack_feed_take(struct stack_feed *feed)
{
    eventfd_read(feed->bell, &(eventfd_t){0});
    pthread_mutex_lock(&feed->lock);
    GPtrArray *items = feed->queued;
    feed->queued = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_unlock(&feed->lock);
    return items;
}
