#include "analyzers/summary/groups.h"

#include "analyzers/costs/location_set.h"
#include "analyzers/text/text.h"
#include "decoder/base/hash.h"
#include "recorder/format/format.h"

#define END_OF_TEXT "\xFF"

enum {
    ONLY_GROUP = NO_GROUP + 1
};

const struct group_key grouping_keys[GROUP_KEY_COUNT] = {
    {MMPROF_BY_LABEL, "label", "Label", offsetof(struct mmprof_item, label)},
    {MMPROF_BY_LINE, "line", "Line", offsetof(struct mmprof_item, line)},
    {MMPROF_BY_FILE, "file", "File", offsetof(struct mmprof_item, file)},
    {MMPROF_BY_MODULE, "module", "Module", offsetof(struct mmprof_item, module)},
    {MMPROF_BY_PROCESS, "process", "Process", offsetof(struct mmprof_item, process)},
    {MMPROF_BY_THREAD, "thread", "Thread", offsetof(struct mmprof_item, thread)},
    {MMPROF_BY_KIND, "kind", "Kind", offsetof(struct mmprof_item, kind)},
    {MMPROF_BY_ARGUMENT, "argument", "Argument", offsetof(struct mmprof_item, argument)},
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
        if (event->is_summed && event->detail == NO_DETAIL)
            text_add(out, "<summed>");
        else
            add_arguments(out, profile_arguments(profile, event));
        break;
    default: /* Only frames have LOCATION_KEYS. */
        break;
    }
    text_add(out, END_OF_TEXT);
}

uint32_t groups_find(struct groups *groups, const struct event *event)
{
    const uint64_t keys = groups->keys;
    struct recent_group wanted = {
        .detail = keys & MMPROF_BY_ARGUMENT
                      ? event->detail - (event->is_summed && event->detail == NO_DETAIL)
                      : 0,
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
        if (keys & grouping_keys[i].bit)
            add_text(groups->name, groups->profile, event, grouping_keys[i].bit);
    wanted.group = names_intern(&groups->names, groups->name->str);
    *recent = wanted;
    return wanted.group;
}

static const char *name_module(const struct location *location)
{
    if (location->module)
        return location->module;
    if (location->origin == CODE_OF_KERNEL)
        return MM_FRAME_KERNEL;
    return location->origin == CODE_OF_JIT ? "[JIT]" : "[unknown]";
}

/* Code that lacks a line stays apart by function, and code that lacks a file by module. */
static void add_frame_text(GString *out, const char *label, const struct stack_entry *entry,
                           enum mmprof_group key)
{
    const struct source_frame *frame = entry->frame;
    if (key == MMPROF_BY_LABEL || !location_is_code(entry->location)) {
        text_add(out, label);
        if (key != MMPROF_BY_LABEL && entry->location->origin == CODE_OF_SCOPE)
            text_add(out, " (scope)");
    } else if (key == MMPROF_BY_LINE && frame->file && frame->line) {
        text_add(out, frame->file);
        text_add(out, ":");
        text_add_unsigned(out, frame->line);
    } else if (key == MMPROF_BY_LINE) {
        text_add(out, label);
        text_add(out, " (no line)");
    } else if (key == MMPROF_BY_FILE && frame->file) {
        text_add(out, frame->file);
    } else {
        text_add(out, name_module(entry->location));
        text_add(out, key == MMPROF_BY_FILE ? " (no file)" : "");
    }
}

uint32_t groups_find_frame(struct groups *groups, const struct stack_entry *entry,
                           const struct label_filter *filter)
{
    const char *label = names_text(filter->labels, entry->label);
    unsigned matches = label_filter_match(filter, label);
    GString *name = g_string_truncate(groups->name, 0);
    for (unsigned i = 0; i < GROUP_KEY_COUNT; i++) {
        if (!(groups->keys & grouping_keys[i].bit))
            continue;
        const size_t start = name->len;
        add_frame_text(name, label, entry, grouping_keys[i].bit);
        matches |= label_filter_match(filter, name->str + start);
        text_add(name, END_OF_TEXT);
    }
    if (matches != LABEL_KEPT)
        return NO_GROUP;
    if (name->len == 0) /* With no keys, the name would be that of NO_GROUP. */
        return ONLY_GROUP;
    return names_intern(&groups->names, name->str);
}

uint32_t groups_join(struct groups *groups, const struct groups *frames, uint32_t frame,
                     const struct groups *others, uint32_t other)
{
    if (frame == NO_GROUP)
        return NO_GROUP;
    g_string_assign(groups->name, frames->keys ? names_text(&frames->names, frame) : "");
    text_add(groups->name, names_text(&others->names, other));
    return names_intern(&groups->names, groups->name->str);
}

void groups_name_item(const struct groups *groups, uint32_t group, GStringChunk *texts,
                      struct mmprof_item *item)
{
    const char *rest = names_text(&groups->names, group);
    for (unsigned i = 0; i < GROUP_KEY_COUNT; i++) {
        if (!(groups->keys & grouping_keys[i].bit))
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
