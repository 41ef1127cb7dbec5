#include "analyzers/report/payload.h"

#include "analyzers/text/escape.h"
#include "analyzers/text/short_name.h"
#include "analyzers/text/text.h"

enum {
    TEXT_WIDTH_LIMIT = 1000
};

static GArray *create_numbers(void)
{
    return g_array_new(false, true, sizeof(uint32_t));
}

/* The array grows with zeros to hold the element. */
static uint32_t *number_at(GArray *numbers, uint32_t index)
{
    if (G_UNLIKELY(index >= numbers->len))
        g_array_set_size(numbers, index + 1);
    return &g_array_index(numbers, uint32_t, index);
}

static bool is_placed(const struct payload_table *table, uint32_t number)
{
    return number < table->places->len && g_array_index(table->places, uint32_t, number);
}

static uint32_t place(struct payload_table *table, uint32_t number)
{
    uint32_t *known = number_at(table->places, number);
    if (!*known)
        *known = g_array_append_val(table->placed, number)->len;
    return *known - 1;
}

void payload_init(struct payload *payload)
{
    *payload = (struct payload){.json = {.out = g_string_new(NULL), .is_compact = true},
                                .label_table = {create_numbers(), create_numbers()},
                                .stack_table = {create_numbers(), create_numbers()}};
    json_writer_begin(&payload->json, NULL, '{');
    names_init(&payload->labels);
    stack_table_init(&payload->stacks);
    place(&payload->stack_table, NO_STACK);
}

void payload_finish(struct payload *payload)
{
    g_string_free(payload->json.out, true);
    names_finish(&payload->labels);
    stack_table_finish(&payload->stacks);
    g_array_unref(payload->label_table.places);
    g_array_unref(payload->label_table.placed);
    g_array_unref(payload->stack_table.places);
    g_array_unref(payload->stack_table.placed);
}

static GString *spell_out(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *shown = g_string_new(NULL);
    escape_terminal(shown, valid);
    return shown;
}

GString *payload_show_text(const char *text)
{
    GString *shown = spell_out(text);
    text_shorten(shown, TEXT_WIDTH_LIMIT);
    return shown;
}

static void add_shown(struct payload *payload, const char *key, const char *shown)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    escape_json(quoted, shown);
    GString *json = json_writer_value(&payload->json, key);
    for (const char *at = quoted->str; *at; at++) {
        if (*at == '<' && (at[1] == '/' || at[1] == '!')) /* which can end a script element */
            text_add(json, "\\u003c");
        else
            text_add_bytes(json, at, 1);
    }
}

void payload_add_text(struct payload *payload, const char *key, const char *text)
{
    g_autoptr(GString) shown = payload_show_text(text);
    add_shown(payload, key, shown->str);
}

void payload_place_label(struct payload *payload, const char *label)
{
    place(&payload->label_table, names_intern(&payload->labels, label));
}

void payload_add_label(struct payload *payload, const char *key, const char *label)
{
    json_writer_number(&payload->json, key,
                       place(&payload->label_table, names_intern(&payload->labels, label)));
}

bool payload_has_stack(const struct payload *payload, uint32_t stack)
{
    return is_placed(&payload->stack_table, stack);
}

void payload_add_stack(struct payload *payload, uint32_t stack)
{
    if (!payload_has_stack(payload, stack)) {
        g_autoptr(GArray) path = create_numbers();
        for (uint32_t at = stack; !payload_has_stack(payload, at);
             at = stack_table_parent(&payload->stacks, at))
            g_array_append_val(path, at);
        for (unsigned i = path->len; i-- > 0;)
            place(&payload->stack_table, *number_at(path, i));
    }
    json_writer_number(&payload->json, NULL, place(&payload->stack_table, stack));
}

unsigned payload_apply_limit(struct payload *payload, const char *key, unsigned count,
                             unsigned limit)
{
    json_writer_number(&payload->json, key, count - MIN(count, limit));
    return MIN(count, limit);
}

/* Two numbers for each stack but the first: how far back its parent is, and its label. */
static void add_stack_table(struct payload *payload)
{
    json_writer_begin(&payload->json, "stacks", '[');
    for (uint32_t at = 1; at < payload->stack_table.placed->len; at++) {
        const uint32_t stack = *number_at(payload->stack_table.placed, at);
        const uint32_t parent = stack_table_parent(&payload->stacks, stack);
        json_writer_number(&payload->json, NULL, at - place(&payload->stack_table, parent));
        json_writer_number(
            &payload->json, NULL,
            place(&payload->label_table, stack_table_frame(&payload->stacks, stack)));
    }
    json_writer_end(&payload->json, ']');
}

/* A label is its text, or that and its short form. */
static void add_label_text(struct payload *payload, const char *label)
{
    g_autoptr(GString) shown = spell_out(label);
    g_autoptr(GString) brief = g_string_new(NULL);
    short_name_add(brief, shown->str);
    const bool has_short_form = brief->len < shown->len;
    payload->shortened_texts += text_width(shown->str) > TEXT_WIDTH_LIMIT;
    text_shorten(shown, TEXT_WIDTH_LIMIT);
    text_shorten(brief, TEXT_WIDTH_LIMIT);
    if (!has_short_form) {
        add_shown(payload, NULL, shown->str);
        return;
    }
    json_writer_begin(&payload->json, NULL, '[');
    add_shown(payload, NULL, shown->str);
    add_shown(payload, NULL, brief->str);
    json_writer_end(&payload->json, ']');
}

void payload_close(struct payload *payload)
{
    add_stack_table(payload);
    json_writer_begin(&payload->json, "labels", '[');
    for (uint32_t at = 0; at < payload->label_table.placed->len; at++)
        add_label_text(payload,
                       names_text(&payload->labels, *number_at(payload->label_table.placed, at)));
    json_writer_end(&payload->json, ']');
    json_writer_number(&payload->json, "shortenedLabels", payload->shortened_texts);
    json_writer_end(&payload->json, '}');
}

void stack_interner_init(struct stack_interner *interner, struct payload *payload)
{
    *interner = (struct stack_interner){payload, .labels = create_numbers(),
                                        .stacks = create_numbers(), .pending = create_numbers()};
}

void stack_interner_finish(struct stack_interner *interner)
{
    g_array_unref(interner->labels);
    g_array_unref(interner->stacks);
    g_array_unref(interner->pending);
}

void stack_interner_begin_profile(struct stack_interner *interner, const struct profile *profile)
{
    struct payload *payload = interner->payload;
    interner->profile = profile;
    interner->program = stack_table_intern(
        &payload->stacks, NO_STACK, names_intern(&payload->labels, profile->process.program));
    g_array_set_size(interner->stacks, 0);
}

uint32_t stack_interner_push(struct stack_interner *interner, uint32_t parent, uint32_t label)
{
    struct payload *payload = interner->payload;
    uint32_t *known = number_at(interner->labels, label);
    if (G_UNLIKELY(!*known))
        *known = 1 + names_intern(&payload->labels,
                                  names_text(&interner->profile->catalog->labels, label));
    return stack_table_intern(&payload->stacks, parent, *known - 1);
}

uint32_t stack_interner_find(struct stack_interner *interner, const struct event *event)
{
    const struct profile *profile = interner->profile;
    uint32_t entry = profile_stack(profile, event);
    if (entry == NO_STACK)
        return stack_interner_push(interner, interner->program, event->label);
    for (; entry != NO_STACK && *number_at(interner->stacks, entry) == NO_STACK;
         entry = profile_stack_entry(profile, entry)->caller)
        g_array_append_val(interner->pending, entry);
    uint32_t stack = entry == NO_STACK ? interner->program : *number_at(interner->stacks, entry);
    for (unsigned i = interner->pending->len; i-- > 0;) {
        entry = *number_at(interner->pending, i);
        stack = stack_interner_push(interner, stack, profile_stack_entry(profile, entry)->label);
        *number_at(interner->stacks, entry) = stack;
    }
    if (interner->pending->len)
        g_array_set_size(interner->pending, 0);
    return stack;
}
