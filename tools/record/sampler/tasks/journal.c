/* Hands entries over in batches, so that the writer wakes seldom. */
#include "tools/record/sampler/tasks/journal.h"

#include <pthread.h>
#include <unistd.h>

enum {
    MOST_QUEUED_BYTES = 32 << 20,
    /* Beyond what it takes up, each open file counts as this much. That bounds their number. */
    DESCRIPTOR_BYTES = 16 << 10,
    BATCH_BYTES = 1 << 20,
};

struct journal {
    GPtrArray *batch; /* only the sampler's thread uses it */
    size_t batch_bytes;

    pthread_mutex_t lock; /* for the rest; ThreadSanitizer cannot see a GMutex */
    pthread_cond_t changed;
    GPtrArray *queued;
    size_t queued_bytes;
    bool is_closed;
};

struct journal_entry *journal_entry_create(const struct journal_entry *model, size_t address_count)
{
    struct journal_entry *entry =
        g_malloc(sizeof *entry + address_count * sizeof *entry->addresses);
    *entry = *model;
    return entry;
}

void journal_entry_destroy(void *pointer)
{
    struct journal_entry *entry = pointer;
    if (!entry)
        return;
    if (entry->type == ENTRY_MAP && entry->descriptor >= 0)
        close(entry->descriptor);
    g_free(entry->name);
    g_free(entry->text);
    g_free(entry);
}

struct journal *journal_create(void)
{
    struct journal *journal = g_new0(struct journal, 1);
    journal->batch = g_ptr_array_new_with_free_func(journal_entry_destroy);
    journal->queued = g_ptr_array_new_with_free_func(journal_entry_destroy);
    pthread_mutex_init(&journal->lock, NULL);
    pthread_cond_init(&journal->changed, NULL);
    return journal;
}

void journal_destroy(struct journal *journal)
{
    if (!journal)
        return;
    g_ptr_array_unref(journal->batch);
    g_ptr_array_unref(journal->queued);
    pthread_mutex_destroy(&journal->lock);
    pthread_cond_destroy(&journal->changed);
    g_free(journal);
}

void journal_add(struct journal *journal, struct journal_entry *entry)
{
    journal->batch_bytes += sizeof *entry;
    if (entry->type == ENTRY_COST)
        journal->batch_bytes +=
            (entry->cost.user_count + entry->cost.kernel_count) * sizeof *entry->addresses;
    else if (entry->type == ENTRY_MAP)
        journal->batch_bytes += DESCRIPTOR_BYTES;
    g_ptr_array_add(journal->batch, entry);
    if (journal->batch_bytes >= BATCH_BYTES)
        journal_flush(journal);
}

static void hand_over(struct journal *journal, bool is_last)
{
    pthread_mutex_lock(&journal->lock);
    while (journal->queued_bytes >= MOST_QUEUED_BYTES)
        pthread_cond_wait(&journal->changed, &journal->lock);
    g_ptr_array_extend_and_steal(journal->queued, journal->batch);
    journal->queued_bytes += journal->batch_bytes;
    journal->is_closed = is_last;
    pthread_mutex_unlock(&journal->lock);
    pthread_cond_broadcast(&journal->changed);
    journal->batch = g_ptr_array_new_with_free_func(journal_entry_destroy);
    journal->batch_bytes = 0;
}

void journal_flush(struct journal *journal)
{
    if (journal->batch->len)
        hand_over(journal, false);
}

void journal_close(struct journal *journal)
{
    hand_over(journal, true);
}

GPtrArray *journal_read(struct journal *journal, bool *are_last)
{
    GPtrArray *entries = NULL;
    pthread_mutex_lock(&journal->lock);
    while (!journal->queued->len && !journal->is_closed)
        pthread_cond_wait(&journal->changed, &journal->lock);
    *are_last = journal->is_closed;
    if (journal->queued->len) {
        entries = journal->queued;
        journal->queued = g_ptr_array_new_with_free_func(journal_entry_destroy);
        journal->queued_bytes = 0;
    }
    pthread_mutex_unlock(&journal->lock);
    pthread_cond_broadcast(&journal->changed);
    return entries;
}
