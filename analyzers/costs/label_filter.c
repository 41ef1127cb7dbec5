#include "analyzers/costs/label_filter.h"

static void free_pattern(void *pattern)
{
    g_pattern_spec_free(pattern);
}

static GPtrArray *compile(const char *const *globs)
{
    GPtrArray *patterns = g_ptr_array_new_with_free_func(free_pattern);
    for (; globs && *globs; globs++) {
        g_autofree char *valid = g_utf8_make_valid(*globs, -1);
        g_ptr_array_add(patterns, g_pattern_spec_new(valid));
    }
    return patterns;
}

void label_filter_init(struct label_filter *filter, const struct names *labels,
                       const char *const *kept, const char *const *excluded)
{
    *filter = (struct label_filter){labels, compile(kept), compile(excluded), g_byte_array_new()};
}

void label_filter_finish(struct label_filter *filter)
{
    g_ptr_array_unref(filter->kept);
    g_ptr_array_unref(filter->excluded);
    g_byte_array_unref(filter->verdicts);
}

static bool matches_any(const GPtrArray *patterns, const char *text)
{
    for (unsigned i = 0; i < patterns->len; i++)
        if (g_pattern_spec_match_string(patterns->pdata[i], text))
            return true;
    return false;
}

unsigned label_filter_match(const struct label_filter *filter, const char *text)
{
    return (filter->kept->len == 0 || matches_any(filter->kept, text) ? LABEL_KEPT : 0U) |
           (matches_any(filter->excluded, text) ? LABEL_EXCLUDED : 0U);
}

bool label_filter_judge(struct label_filter *filter, uint32_t label)
{
    while (filter->verdicts->len <= label) {
        const char *text = names_text(filter->labels, filter->verdicts->len);
        uint8_t verdict = label_filter_match(filter, text) == LABEL_KEPT;
        g_byte_array_append(filter->verdicts, &verdict, 1);
    }
    return filter->verdicts->data[label];
}
