/* Stores a string when it is first needed. No id is 0, which so means "not yet". */
#include "tools/record/exact/label_ids.h"

#include "recorder/format/format.h"

void labels_init(struct labels *labels, struct process *process,
                 struct function_filter *function_filter)
{
    *labels = (struct labels){
        .process = process,
        .function_filter = function_filter,
        .sites = g_array_new(FALSE, FALSE, sizeof(struct site)),
        .functions = g_array_new(FALSE, TRUE, sizeof(builder_text)),
    };
}

void labels_finish(struct labels *labels)
{
    g_array_unref(labels->sites);
    g_array_unref(labels->functions);
}

builder_text labels_text(struct labels *labels, const char *text)
{
    return builder_intern(process_builder(labels->process), text);
}

builder_text labels_kind(struct labels *labels, enum kind kind)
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

builder_text labels_function(struct labels *labels, uint32_t label)
{
    GArray *functions = labels->functions;
    if (label >= functions->len || !g_array_index(functions, builder_text, label)) {
        const char *name =
            labels->function_filter ? function_filter_name(labels->function_filter, label) : NULL;
        if (!name)
            return MM_INVALID_ID;
        g_array_set_size(functions, MAX(functions->len, label + 1));
        g_array_index(functions, builder_text, label) = labels_text(labels, name);
    }
    return g_array_index(functions, builder_text, label);
}
