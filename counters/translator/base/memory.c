#include "counters/translator/base/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "counters/exact/records.h"
#include "counters/translator/base/layout.h"

#define SMALL_STEP (256ULL << 10)

void (*memory_on_exhaustion)(void);

static struct area heap = {ZONE_HEAP, ZONE_SPARSE - ZONE_HEAP, PROT_READ | PROT_WRITE,
                           .is_dense = true};
static struct area sparse = {ZONE_SPARSE, EXACT_MEMORY_ADDRESS - ZONE_SPARSE,
                             .protection = PROT_READ | PROT_WRITE};

long memory_call_beyond_limit(int resource, long (*call)(void *), void *context)
{
    long result = call(context);
    struct rlimit limit;
    if (!kernel_has_failed(result) || kernel_call(SYS_getrlimit, resource, &limit) ||
        limit.rlim_cur == limit.rlim_max)
        return result;
    kernel_call(SYS_setrlimit, resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    result = call(context);
    kernel_call(SYS_setrlimit, resource, &limit);
    return result;
}

static uint64_t next_size(const struct area *area)
{
    return round_up(area->used, area->is_dense && area->used > HUGE_PAGE ? HUGE_PAGE : SMALL_STEP);
}

static long extend(void *context)
{
    const struct area *area = context;
    const uint64_t end = area->start + area->mapped, more = next_size(area) - area->mapped;
    if (area->is_shared)
        return kernel_call(SYS_mremap, end - PAGE, PAGE, PAGE + more, 0);
    const long result =
        kernel_call(SYS_mmap, end, more, area->protection,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0L);
    if (area->is_dense && area->used > HUGE_PAGE)
        kernel_call(SYS_madvise, end, more, MADV_HUGEPAGE);
    return result;
}

static long extend_beyond_data_limit(void *area)
{
    return memory_call_beyond_limit(RLIMIT_DATA, extend, area);
}

void *area_take(struct area *area, size_t size, size_t alignment)
{
    const uint64_t offset = round_up(area->used, alignment);
    area->used = offset + size;
    if (area->used > area->mapped) {
        if (area->used > area->limit ||
            kernel_has_failed(memory_call_beyond_limit(RLIMIT_AS, extend_beyond_data_limit, area)))
            memory_on_exhaustion();
        area->mapped = next_size(area);
    }
    return (void *)(area->start + offset);
}

void *memory_take(size_t size)
{
    return area_take(&heap, size, 8);
}

void *memory_take_sparse(size_t size)
{
    return area_take(&sparse, size, 64);
}

/* code/stubs.S computes the same. */
static struct exact_link **find_bucket(const struct table *table, const void *owner, uint64_t key)
{
    return &table->buckets[((uint64_t)owner + key) * TABLE_MULTIPLIER >> 24 & table->mask];
}

static struct exact_link **find_place(const struct table *table, const void *owner, uint64_t key)
{
    struct exact_link **place = find_bucket(table, owner, key);
    while (*place && ((*place)->key != key || (*place)->owner != owner))
        place = &(*place)->next;
    return place;
}

void *table_find(const struct table *table, const void *owner, uint64_t key)
{
    return table->buckets ? *find_place(table, owner, key) : NULL;
}

static void grow(struct table *table)
{
    const struct table old = *table;
    table->mask = old.buckets ? 2 * old.mask + 1 : PAGE / sizeof(void *) - 1;
    table->buckets = area_take(&heap, (table->mask + 1) * sizeof(void *), PAGE);
    for (uint64_t i = 0; old.buckets && i <= old.mask; i++) {
        for (struct exact_link *link = old.buckets[i], *next; link; link = next) {
            struct exact_link **bucket = find_bucket(table, link->owner, link->key);
            next = link->next;
            link->next = *bucket;
            *bucket = link;
        }
    }
}

void table_put(struct table *table, struct exact_link *link, const void *owner, uint64_t key)
{
    if (table->count >= table->mask)
        grow(table);
    struct exact_link **place = find_place(table, owner, key);
    *link = (struct exact_link){*place ? (*place)->next : NULL, owner, key};
    table->count += !*place;
    *place = link;
}

void table_remove(struct table *table, const void *owner, uint64_t key)
{
    struct exact_link **place = find_place(table, owner, key);
    if (*place) {
        *place = (*place)->next;
        table->count--;
    }
}
