#include "analyzers/summary/distribution.h"

#include <stdlib.h>

void distribution_clear(struct distribution *distribution)
{
    g_free(distribution->numbers);
    *distribution = (struct distribution){0};
}

static void change_to_buckets(struct distribution *distribution)
{
    uint64_t *buckets = g_new0(uint64_t, MM_BUCKET_COUNT);
    for (size_t i = 0; i < distribution->count; i++)
        buckets[mm_bucket_of(distribution->numbers[i])]++;
    g_free(distribution->numbers);
    distribution->numbers = buckets;
    distribution->has_buckets = true;
}

void distribution_keep(struct distribution *distribution, uint64_t value)
{
    const size_t kept = distribution->count;
    if (kept == DISTRIBUTION_EXACT_LIMIT) {
        change_to_buckets(distribution);
        distribution->numbers[mm_bucket_of(value)]++;
        return;
    }
    /* The room doubles, so it is used up at each power of two. */
    if ((kept & (kept - 1)) == 0)
        distribution->numbers = g_renew(uint64_t, distribution->numbers, MAX(2 * kept, 1));
    distribution->numbers[kept] = value;
    distribution->is_sorted = false;
}

void distribution_merge(struct distribution *distribution, const struct distribution *more)
{
    if (!more->has_buckets) {
        for (size_t i = 0; i < more->count; i++)
            distribution_add(distribution, more->numbers[i]);
        return;
    }
    if (!distribution->has_buckets)
        change_to_buckets(distribution);
    for (size_t bucket = 0; bucket < MM_BUCKET_COUNT; bucket++)
        if (more->numbers[bucket]) /* leaves the pages of unused buckets untouched */
            distribution->numbers[bucket] += more->numbers[bucket];
    distribution->count += more->count;
}

void distribution_add_many(struct distribution *distribution, uint64_t value, uint64_t count)
{
    if (!distribution->has_buckets && count > DISTRIBUTION_EXACT_LIMIT - distribution->count)
        change_to_buckets(distribution);
    if (distribution->has_buckets) {
        distribution->numbers[mm_bucket_of(value)] += count;
        distribution->count += count;
    } else {
        while (count--)
            distribution_add(distribution, value);
    }
}

static int compare_values(const void *left, const void *right)
{
    uint64_t left_value = *(const uint64_t *)left;
    uint64_t right_value = *(const uint64_t *)right;
    return (left_value > right_value) - (left_value < right_value);
}

uint64_t distribution_percentile(struct distribution *distribution, unsigned percent)
{
    const uint64_t count = distribution->count;
    const uint64_t rank = count / 100 * percent + (count % 100 * percent + 99) / 100;
    if (rank == 0)
        return 0;
    if (distribution->has_buckets) {
        size_t bucket = 0;
        for (uint64_t seen = distribution->numbers[0]; seen < rank && bucket + 1 < MM_BUCKET_COUNT;)
            seen += distribution->numbers[++bucket];
        return mm_bucket_middle(bucket);
    }
    if (!distribution->is_sorted)
        qsort(distribution->numbers, count, sizeof(uint64_t), compare_values);
    distribution->is_sorted = true;
    return distribution->numbers[rank - 1];
}
