/* Sorts events into groups. */
#include "analyzers/groups.h"

#include "analyzers/text.h"
#include "decoder/hash.h"

#define END_OF_TEXT "\xFF"

const struct group_key grouping_keys[GROUP_KEY_COUNT] = {
    {"label", "Label", offsetof(struct mmprof_item, label)},
    {"process", "Process", offsetof(struct mmprof_item, process)},
    {"thread", "Thread", offsetof(struct mmprof_item, thread)},
    {"kind", "Kind", offsetof(struct mmprof_item, kind)},
    {"argument", "Argument", offsetof(struct mmprof_item, argument)},
};

struct groups *groups_create(uint64_t keys)
{
    struct groups *groups = g_new0(struct groups, 1);
    groups->keys = keys;
    groups->name = g_string_new(NULL);
    names_init(&groups->names);
    names_intern(&groups->names, ""); /* NO_GROUP */
    return groups;
}

void groups_destroy(struct groups *groups)
{
    if (!groups)
        return;
    names_finish(&groups->names);
    g_string_free(groups->name, true);
    g_free(groups);
}

void groups_begin_profile(struct groups *groups, struct profile *profile)
{
    groups->profile = profile;
    memset(groups->recent, 0, sizeof groups->recent);
    if (groups->keys & MMPROF_BY_THREAD)
        profile_meet_threads(profile);
}

static void add_name_and_id(GString *out, const char *name, uint32_t id)
{
    text_add(out, name ? name : "");
    text_add(out, name ? " (" : "");
    text_add_unsigned(out, id);
    text_add(out, name ? ")" : "");
}

static void add_arguments(GString *out, struct arguments arguments)
{
    if (arguments.count == 0)
        text_add(out, "<none>");
    for (const char *argument; (argument = arguments_next(&arguments));) {
        text_add(out, argument);
        text_add(out, arguments.count ? ", " : "");
    }
}

static void add_text(GString *out, struct profile *profile, const struct event *event,
                     enum mmprof_group key)
{
    const struct thread *thread = profile_thread(profile, event->thread);
    switch (key) {
    case MMPROF_BY_LABEL:
        text_add(out, names_text(&profile->catalog->labels, event->label));
        break;
    case MMPROF_BY_PROCESS:
        add_name_and_id(out, profile->process.title, profile->process.id);
        break;
    case MMPROF_BY_THREAD:
        add_name_and_id(out, thread->name, thread->id);
        break;
    case MMPROF_BY_KIND:
        text_add(out, catalog_kind(profile->catalog, event->kind)->name);
        break;
    case MMPROF_BY_ARGUMENT:
        add_arguments(out, profile_arguments(profile, event));
        break;
    }
    text_add(out, END_OF_TEXT);
}

uint32_t groups_find(struct groups *groups, const struct event *event)
{
    const uint64_t keys = groups->keys;
    struct recent_group wanted = {
        .detail = keys & MMPROF_BY_ARGUMENT ? event->detail : 0,
        .label = keys & MMPROF_BY_LABEL ? event->label : 0,
        .kind = keys & MMPROF_BY_KIND ? event->kind : 0,
        .thread = keys & MMPROF_BY_THREAD ? event->thread : 0,
    };
    uint64_t mixture = wanted.detail ^ (uint64_t)wanted.label << 16 ^ (uint64_t)wanted.kind << 36 ^
                       (uint64_t)wanted.thread << 44;
    struct recent_group *recent = &groups->recent[hash_to_bits(mixture, RECENT_GROUP_BITS)];
    if (recent->group != NO_GROUP && recent->detail == wanted.detail &&
        recent->label == wanted.label && recent->kind == wanted.kind &&
        recent->thread == wanted.thread)
        return recent->group;

    g_string_truncate(groups->name, 0);
    for (unsigned i = 0; i < GROUP_KEY_COUNT; i++)
        if (keys >> i & 1)
            add_text(groups->name, groups->profile, event, (enum mmprof_group)(1U << i));
    wanted.group = names_intern(&groups->names, groups->name->str);
    *recent = wanted;
    return wanted.group;
}

uint32_t groups_find_labelled(struct groups *groups, const char *label, const struct groups *others,
                              uint32_t other)
{
    g_string_truncate(groups->name, 0);
    if (groups->keys & MMPROF_BY_LABEL) {
        text_add(groups->name, label);
        text_add(groups->name, END_OF_TEXT);
    }
    text_add(groups->name, names_text(&others->names, other));
    return names_intern(&groups->names, groups->name->str);
}

void groups_name_item(const struct groups *groups, uint32_t group, GStringChunk *texts,
                      struct mmprof_item *item)
{
    const char *rest = names_text(&groups->names, group);
    for (unsigned i = 0; i < GROUP_KEY_COUNT; i++) {
        if (!(groups->keys >> i & 1))
            continue;
        size_t length = strcspn(rest, END_OF_TEXT);
        const char *text = g_string_chunk_insert_len(texts, rest, (gssize)length);
        G_STRUCT_MEMBER(const char *, item, grouping_keys[i].offset) = text;
        item->label = item->label ? item->label : text;
        rest += length + 1;
    }
}

static const char *text_of(const struct mmprof_item *item, unsigned key)
{
    return *(const char *const *)(const void *)((const char *)item + grouping_keys[key].offset);
}

int groups_compare(const struct mmprof_item *left, const struct mmprof_item *right)
{
    int order = 0;
    for (unsigned i = 0; order == 0 && i < GROUP_KEY_COUNT; i++)
        order = g_strcmp0(text_of(left, i), text_of(right, i));
    return order;
}
