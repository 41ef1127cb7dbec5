/* Stores a string when it is first needed. No id is 0, which so means "not yet". */
#include "tools/record/exact/labels.h"

#include "recorder/format.h"

/* Texts with arguments may never come again, so only so many are remembered. */
enum {
    MOST_TEXTS = 1 << 14,
    LONGEST_REMEMBERED_TEXT = 1024,
};

void labels_init(struct labels *labels, struct process *process, struct chooser *chooser)
{
    *labels = (struct labels){
        .process = process,
        .chooser = chooser,
        .sites = g_array_new(FALSE, FALSE, sizeof(struct site)),
        .functions = g_array_new(FALSE, TRUE, sizeof(mmrec_string)),
        .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
}

void labels_finish(struct labels *labels)
{
    g_array_unref(labels->sites);
    g_array_unref(labels->functions);
    g_hash_table_unref(labels->texts);
}

mmrec_string labels_text(struct labels *labels, const char *text)
{
    mmrec_string id = GPOINTER_TO_SIZE(g_hash_table_lookup(labels->texts, text));
    if (id)
        return id;
    id = mmrec_string_create(process_profiler(labels->process), text);
    if (g_hash_table_size(labels->texts) == MOST_TEXTS)
        g_hash_table_remove_all(labels->texts);
    if (strlen(text) <= LONGEST_REMEMBERED_TEXT)
        g_hash_table_insert(labels->texts, g_strdup(text), GSIZE_TO_POINTER(id));
    return id;
}

mmrec_string labels_kind(struct labels *labels, enum kind kind)
{
    static const char *const texts[KIND_LIMIT] = {
        [KIND_SCOPE] = MM_KIND_SCOPE,     [KIND_FUNCTION] = MM_KIND_FUNCTION,
        [KIND_INSTANT] = MM_KIND_INSTANT, [KIND_VALUE] = MM_KIND_VALUE,
        [KIND_COUNT] = MM_KIND_COUNT,
    };
    if (G_UNLIKELY(!labels->kinds[kind]))
        labels->kinds[kind] = labels_text(labels, texts[kind]);
    return labels->kinds[kind];
}

void labels_add_site(struct labels *labels, const char *text)
{
    struct site site = {.label = labels_text(labels, text)};
    g_array_append_val(labels->sites, site);
}

struct site *labels_site(const struct labels *labels, uint32_t label)
{
    return label - 1 < labels->sites->len ? &g_array_index(labels->sites, struct site, label - 1)
                                          : NULL;
}

mmrec_string labels_function(struct labels *labels, uint32_t label)
{
    GArray *functions = labels->functions;
    if (label >= functions->len || !g_array_index(functions, mmrec_string, label)) {
        const char *name = labels->chooser ? chooser_name(labels->chooser, label) : NULL;
        if (!name)
            return MMREC_NO_STRING;
        g_array_set_size(functions, MAX(functions->len, label + 1));
        g_array_index(functions, mmrec_string, label) = labels_text(labels, name);
    }
    return g_array_index(functions, mmrec_string, label);
}
