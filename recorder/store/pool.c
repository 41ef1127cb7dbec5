#include "recorder/store/pool.h"

#include "recorder/os/disk_reserve.h"

enum {
    /* The pool grows by one huge page of x86-64. That is far cheaper than small ones to fault in,
     * to hand to the disk, and to make writable again after the kernel has written it back. */
    STEP_SIZE = 2 << 20,
    STEP = STEP_SIZE / MMREC_PAGE_SIZE,
};

void mmrec_pool_init(struct mmrec_pool *pool, struct mmrec_store *store, uint64_t size)
{
    uint64_t pages = mmrec_disk_fit_pool(store->control->reserve, size) / MMREC_PAGE_SIZE;
    pool->store = store;
    pool->limit = pages < MMREC_MOST_PAGES ? (uint32_t)pages : MMREC_MOST_PAGES;
}

void mmrec_pool_finish(struct mmrec_pool *pool)
{
    for (uint32_t page = 0; page < pool->count; page++)
        mmrec_system_unmap(pool->pages[page].bytes, MMREC_PAGE_SIZE);
}

static bool add_pages(struct mmrec_pool *pool, bool prefaulted)
{
    uint32_t count = pool->count;
    uint32_t added = pool->limit - count < STEP ? pool->limit - count : STEP;
    size_t size = (size_t)added * MMREC_PAGE_SIZE;
    uint64_t offset, alignment = prefaulted ? STEP_SIZE : 1;
    unsigned char *bytes = added ? mmrec_store_extend(pool->store, size, alignment, &offset) : NULL;
    if (!bytes) {
        pool->limit = count;
        return false;
    }
    if (prefaulted)
        mmrec_system_prefault(bytes, size);

    struct mmrec_side_header *header = pool->store->header;
    for (size_t at = 0; at < size; at += MMREC_PAGE_SIZE, count++) {
        header->pages[count].data = offset + at;
        pool->pages[count] = (struct mmrec_buffer){
            .shared = &header->pages[count], .bytes = bytes + at, .capacity = MMREC_PAGE_SIZE};
    }
    header->page_count = count;
    pool->count = count;
    return true;
}

bool mmrec_pool_grow(struct mmrec_pool *pool, bool prefaulted)
{
    if (pool->count == pool->limit || atomic_exchange(&pool->growing, true))
        return false;
    bool grew = add_pages(pool, prefaulted);
    pool->growing = false;
    return grew;
}

struct mmrec_buffer *mmrec_pool_take(struct mmrec_pool *pool)
{
    /* Always in one order, so that as few pages as possible are in use and in the caches. The
     * first step's come last, since they were not prefaulted. */
    for (uint32_t count = pool->count, i = 0; i < count; i++) {
        struct mmrec_buffer *page = &pool->pages[(STEP + i) % count];
        if (mmrec_buffer_take(page))
            return page;
    }
    return NULL;
}

uint32_t mmrec_pool_count_free(const struct mmrec_pool *pool)
{
    uint32_t free_pages = 0;
    for (uint32_t page = pool->count; page--;)
        free_pages += pool->pages[page].shared->state == MMREC_BUFFER_FREE;
    return free_pages;
}

bool mmrec_pool_is_roomy(const struct mmrec_pool *pool)
{
    uint32_t free_pages = mmrec_pool_count_free(pool);
    return pool->count - free_pages < pool->limit / 2;
}

void mmrec_pool_enqueue(struct mmrec_pool *pool, struct mmrec_buffer *buffer)
{
    mmrec_system_note_release();
    struct mmrec_buffer *newest = pool->queue;
    do
        buffer->next = newest;
    while (!atomic_compare_exchange_weak(&pool->queue, &newest, buffer));
}

unsigned mmrec_pool_backlog(struct mmrec_pool *pool)
{
    if (pool->collect)
        pool->collect(pool);
    unsigned count = 0;
    for (const struct mmrec_buffer *buffer = pool->queue; buffer; buffer = buffer->next)
        count++;
    return count;
}

struct mmrec_buffer *mmrec_pool_dequeue(struct mmrec_pool *pool)
{
    struct mmrec_buffer *oldest = NULL;
    for (struct mmrec_buffer *buffer = atomic_exchange(&pool->queue, NULL), *next; buffer;
         buffer = next) {
        next = buffer->next;
        buffer->next = oldest;
        oldest = buffer;
    }
    return oldest;
}

void mmrec_pool_write_queue(struct mmrec_pool *pool)
{
    int profile = pool->queue ? mmrec_file_get(&pool->store->profile) : -1;
    if (profile < 0)
        return;
    for (struct mmrec_buffer *buffer = mmrec_pool_dequeue(pool), *next; buffer; buffer = next) {
        next = buffer->next;
        mmrec_store_write(pool->store, buffer, profile);
    }
    mmrec_store_check_room(pool->store, profile);
}
