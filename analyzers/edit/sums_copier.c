#include "analyzers/edit/sums_copier.h"

enum {
    STRING_SIZE = 32 << 10
};

struct sums_copier {
    struct builder *builder;
    const struct names *labels;
    GString *text;
    builder_text previous;
};

static void pack(GString *text, uint64_t number)
{
    char digits[MM_LONGEST_PACKED_NUMBER];
    g_string_append_len(text, digits, mm_pack_number(digits, number) - digits);
}

static void end_string(struct sums_copier *copier)
{
    copier->previous = builder_intern(copier->builder, copier->text->str);
    g_string_truncate(copier->text, 0);
}

static void add_record(struct sums_copier *copier, enum mm_sum_type type, const uint64_t *numbers)
{
    if (copier->text->len > STRING_SIZE)
        end_string(copier);
    if (copier->text->len == 0)
        pack(copier->text, copier->previous);
    pack(copier->text, type);
    for (size_t i = 0; i < mm_sum_record_length(type); i++)
        pack(copier->text, numbers[i]);
}

static builder_text copy_label(const struct sums_copier *copier, uint32_t label)
{
    return builder_intern(copier->builder, names_text(copier->labels, label));
}

static void add_points(struct sums_copier *copier, const struct point_sum *points, uint64_t offset)
{
    uint64_t total = (uint64_t)points->amount;
    if (points->type == MM_SUM_VALUES)
        memcpy(&total, &points->level_sum, sizeof total);
    add_record(copier, points->type,
               MM_SUM_NUMBERS(copy_label(copier, points->label), points->count, total,
                              (uint64_t)points->least ^ MM_SIGN_BIT,
                              (uint64_t)points->most ^ MM_SIGN_BIT, (uint64_t)points->last,
                              points->last_time + offset));
}

static void add_stacks(struct sums_copier *copier, const GArray *stacks,
                       struct label_filter *filter)
{
    /* By a stack's place: the place in the copy of the stack, or of its nearest caller there. */
    uint32_t *places = g_new0(uint32_t, (size_t)stacks->len + 1);
    for (uint32_t i = 0, kept = 0; i < stacks->len; i++) {
        const struct stack_sum *stack = &g_array_index(stacks, struct stack_sum, i);
        const bool is_kept = label_filter_admits(filter, stack->label);
        places[i + 1] = is_kept ? ++kept : places[stack->parent];
        if (is_kept)
            add_record(copier, stack->type,
                       MM_SUM_NUMBERS(copy_label(copier, stack->label), places[stack->parent],
                                      stack->calls, stack->unfinished, stack->total, stack->cut,
                                      stack->least, stack->most, stack->early));
    }
    g_free(places);
}

builder_text sums_copy(struct builder *builder, const struct profile *profile,
                       const struct thread_sums *sums, struct label_filter *filter, uint32_t thread,
                       uint64_t offset, builder_text previous)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct sums_copier copier = {builder, &profile->catalog->labels, text, previous};
    add_record(&copier, MM_SUM_THREAD, MM_SUM_NUMBERS(thread, sums->begin + offset, sums->span));
    add_stacks(&copier, sums->stacks, filter);
    for (unsigned i = 0; i < sums->points->len; i++) {
        const struct point_sum *points = &g_array_index(sums->points, struct point_sum, i);
        if (label_filter_admits(filter, points->label))
            add_points(&copier, points, offset);
    }
    for (unsigned i = 0; i < sums->buckets->len; i++) {
        const struct duration_bucket *bucket =
            &g_array_index(sums->buckets, struct duration_bucket, i);
        if (!label_filter_admits(filter, bucket->label))
            continue;
        if (i == 0 || bucket[-1].label != bucket->label)
            add_record(&copier, MM_SUM_LABEL, MM_SUM_NUMBERS(copy_label(&copier, bucket->label)));
        add_record(&copier, MM_SUM_BUCKET,
                   MM_SUM_NUMBERS(mm_bucket_of(bucket->duration), bucket->calls));
    }
    end_string(&copier);
    return copier.previous;
}
