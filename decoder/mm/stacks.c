/* Reads stacks and locations, each once and only when an event names it. recorder/format/format.h
 * has their strings. */
#include "decoder/mm/stacks.h"

#include "decoder/model/source.h"

enum {
    STACK_CALLER,
    STACK_LOCATION,
    STACK_NUMBERS
};

enum {
    LOCATION_ORIGIN,
    LOCATION_ADDRESS,
    LOCATION_MODULE,
    LOCATION_BUILD_ID,
    LOCATION_NUMBERS
};

enum {
    FRAME_FUNCTION,
    FRAME_FILE,
    FRAME_LINE,
    FRAME_FIRST_LINE,
    FRAME_NUMBERS
};

enum {
    /* Many stacks may name one location of many frames, so a small file could fill the memory. */
    FRAME_LIMIT_BASE = 4 << 20,
    FRAME_LIMIT_PER_BYTE = 2,
    COUNTED_FRAME_LIMIT_PER_BYTE = 8, /* a context names a location in a few bytes */
};

struct stored_location {
    struct location location;
    struct location outermost;         /* has only the last of the frames */
    struct stored_location *successor; /* the one that was asked for next, the last time */
    uint32_t *labels;                  /* by frame; in the same allocation */
    struct source_frame frames[];
};

/* A stack that has been parsed, and waits for its caller to get an entry. */
struct pending_stack {
    uint64_t id;
    uint64_t location;
};

struct mm_stacks {
    struct mm_labels *labels;
    struct mm_strings *strings;
    struct profile *profile;
    /* All three by string id. */
    GHashTable *entries;
    GHashTable *locations;
    GHashTable *texts;
    GArray *pending;
    GArray *numbers; /* of the string that was parsed last */
    uint64_t frame_count;
    struct stored_location *latest; /* that mm_stacks_find_place() gave */
};

struct mm_stacks *mm_stacks_create(struct mm_labels *labels)
{
    struct mm_stacks *stacks = g_new(struct mm_stacks, 1);
    *stacks = (struct mm_stacks){
        .labels = labels,
        .strings = labels->strings,
        .profile = labels->strings->file->profile,
        .entries = g_hash_table_new(NULL, NULL),
        .locations = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .texts = g_hash_table_new(NULL, NULL),
        .pending = g_array_new(false, false, sizeof(struct pending_stack)),
        .numbers = g_array_new(false, false, sizeof(uint64_t)),
    };
    mm_strings_widen_cache(stacks->strings);
    return stacks;
}

void mm_stacks_destroy(struct mm_stacks *stacks)
{
    if (!stacks)
        return;
    g_hash_table_unref(stacks->entries);
    g_hash_table_unref(stacks->locations);
    g_hash_table_unref(stacks->texts);
    g_array_unref(stacks->pending);
    g_array_unref(stacks->numbers);
    g_free(stacks);
}

static void report_damage(const struct mm_stacks *stacks)
{
    mm_file_report_damage(stacks->strings->file,
                          "some stacks are unreadable, so " MM_UNKNOWN_TEXT " stands in");
}

/* The numbers of a string, until the next call; `*count` is 0 if it is not a list of them. */
static const uint64_t *parse_numbers(struct mm_stacks *stacks, uint64_t id, size_t *count)
{
    GArray *numbers = g_array_set_size(stacks->numbers, 0);
    *count = 0;
    if (!mm_strings_expand_name(stacks->strings, id, MM_EXPAND_ALL))
        return NULL;
    for (const char *at = stacks->strings->text->str;; at++) {
        const char *first = at;
        uint64_t number = 0;
        for (; g_ascii_isxdigit(*at); at++)
            number = number << 4 | (uint64_t)(*at <= '9' ? *at - '0' : (*at | ' ') - 'a' + 10);
        if (at == first || at - first > (ptrdiff_t)(2 * sizeof number) || (*at && *at != ' '))
            return NULL;
        g_array_append_val(numbers, number);
        if (!*at)
            break;
    }
    *count = numbers->len;
    return &g_array_index(numbers, uint64_t, 0);
}

bool mm_stacks_admit_frames(struct mm_stacks *stacks, size_t count)
{
    struct profile *profile = stacks->profile;
    const unsigned per_byte =
        profile->has_counts ? COUNTED_FRAME_LIMIT_PER_BYTE : FRAME_LIMIT_PER_BYTE;
    const uint64_t limit = FRAME_LIMIT_BASE + per_byte * profile->source->size;
    stacks->frame_count += count;
    return stacks->frame_count <= MIN(limit, INT32_MAX) ||
           FAIL(&profile->error, ERROR_DAMAGED,
                "%s is damaged: its stacks expand past the limit of %d frames and %u for each of "
                "its bytes; record it again",
                profile->name, FRAME_LIMIT_BASE, per_byte);
}

static const char *find_text(struct mm_stacks *stacks, uint64_t id)
{
    const char *text = id ? g_hash_table_lookup(stacks->texts, GSIZE_TO_POINTER(id)) : NULL;
    if (!id || text || !mm_strings_expand_name(stacks->strings, id, MM_EXPAND_ALL))
        return text;
    mm_strings_note_kept(stacks->strings);
    char *kept = text_keep_valid(stacks->profile->texts, stacks->strings->text->str);
    g_hash_table_insert(stacks->texts, GSIZE_TO_POINTER(id), kept);
    return kept;
}

static struct stored_location *make_location(struct mm_stacks *stacks, uint64_t id,
                                             const uint64_t *numbers, size_t frame_count)
{
    struct stored_location *stored =
        g_malloc(sizeof *stored + frame_count * (sizeof *stored->frames + sizeof *stored->labels));
    stored->successor = NULL;
    stored->labels = (uint32_t *)(void *)(stored->frames + frame_count);
    /* A later mmrec may know more origins. */
    const uint64_t origin = numbers[LOCATION_ORIGIN];
    stored->location = (struct location){
        .number = id,
        .module = find_text(stacks, numbers[LOCATION_MODULE]),
        .build_id = find_text(stacks, numbers[LOCATION_BUILD_ID]),
        .address = numbers[LOCATION_ADDRESS],
        .origin = origin < CODE_ORIGIN_COUNT ? (enum code_origin)origin : CODE_OF_USER,
        .frame_count = (uint32_t)frame_count,
        .frames = stored->frames,
    };
    for (size_t i = 0; i < frame_count; i++) {
        const uint64_t *frame = numbers + LOCATION_NUMBERS + i * FRAME_NUMBERS;
        const uint64_t function = frame[FRAME_FUNCTION] ? frame[FRAME_FUNCTION] : MM_INVALID_ID;
        stored->labels[i] = mm_labels_find(stacks->labels, function);
        stored->frames[i] = (struct source_frame){
            .function = names_text(&stacks->profile->catalog->labels, stored->labels[i]),
            .file = find_text(stacks, frame[FRAME_FILE]),
            .line = (uint32_t)MIN(frame[FRAME_LINE], UINT32_MAX),
            .first_line = (uint32_t)MIN(frame[FRAME_FIRST_LINE], UINT32_MAX),
        };
    }
    stored->outermost = stored->location;
    stored->outermost.frame_count = 1;
    stored->outermost.frames += frame_count - 1;
    return stored;
}

static struct stored_location *find_location(struct mm_stacks *stacks, uint64_t id)
{
    static const uint64_t unknown[LOCATION_NUMBERS + FRAME_NUMBERS];
    struct stored_location *stored = g_hash_table_lookup(stacks->locations, GSIZE_TO_POINTER(id));
    if (stored)
        return stored;
    size_t count;
    const uint64_t *numbers = parse_numbers(stacks, id, &count);
    if (count > LOCATION_NUMBERS && (count - LOCATION_NUMBERS) % FRAME_NUMBERS == 0 &&
        mm_stacks_admit_frames(stacks, (count - LOCATION_NUMBERS) / FRAME_NUMBERS)) {
        stored = make_location(stacks, id, numbers, (count - LOCATION_NUMBERS) / FRAME_NUMBERS);
    } else {
        report_damage(stacks);
        stored = make_location(stacks, id, unknown, 1);
    }
    g_hash_table_insert(stacks->locations, GSIZE_TO_POINTER(id), stored);
    return stored;
}

/* The contexts of one function list much the same lines in the same order. Following that order
 * spares the cache misses of a search. */
struct mm_place mm_stacks_find_place(struct mm_stacks *stacks, uint64_t location)
{
    struct stored_location *stored = stacks->latest ? stacks->latest->successor : NULL;
    if (!stored || stored->location.number != location)
        stored = find_location(stacks, location);
    if (stacks->latest)
        stacks->latest->successor = stored;
    stacks->latest = stored;
    return (struct mm_place){&stored->location, stored->labels};
}

struct mm_place mm_stacks_find_function(struct mm_stacks *stacks, uint64_t location)
{
    const struct stored_location *stored = find_location(stacks, location);
    const uint32_t inlined = stored->location.frame_count - 1;
    return (struct mm_place){inlined ? &stored->outermost : &stored->location,
                             stored->labels + inlined};
}

/* A caller must have a lower id, which rules out cycles. */
struct mm_call mm_stacks_read_call(struct mm_stacks *stacks, uint64_t id)
{
    size_t count;
    const uint64_t *numbers = parse_numbers(stacks, id, &count);
    return count == STACK_NUMBERS && numbers[STACK_CALLER] < id
               ? (struct mm_call){numbers[STACK_CALLER], numbers[STACK_LOCATION]}
               : (struct mm_call){0, MM_INVALID_ID};
}

static uint32_t look_up(const struct mm_stacks *stacks, uint64_t id)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(stacks->entries, GSIZE_TO_POINTER(id)));
}

/* Lists the stack and its callers as pending, up to the first that has an entry, and returns that
 * entry. */
static uint32_t list_pending(struct mm_stacks *stacks, uint64_t id)
{
    uint32_t entry = NO_STACK;
    do {
        const struct mm_call call = mm_stacks_read_call(stacks, id);
        const struct pending_stack stack = {id, call.location};
        g_array_append_val(stacks->pending, stack);
        id = call.caller;
    } while (id && (entry = look_up(stacks, id)) == NO_STACK);
    return entry;
}

uint32_t mm_stacks_find(struct mm_stacks *stacks, uint64_t id)
{
    uint32_t entry = look_up(stacks, id);
    if (G_LIKELY(entry != NO_STACK))
        return entry;
    entry = list_pending(stacks, id);
    for (unsigned i = stacks->pending->len; i-- > 0;) {
        const struct pending_stack *stack =
            &g_array_index(stacks->pending, struct pending_stack, i);
        const struct stored_location *stored = find_location(stacks, stack->location);
        if (!mm_stacks_admit_frames(stacks, stored->location.frame_count))
            stored = find_location(stacks, MM_INVALID_ID);
        entry = profile_push_location(stacks->profile, entry, &stored->location, stored->labels);
        g_hash_table_insert(stacks->entries, GSIZE_TO_POINTER(stack->id), GUINT_TO_POINTER(entry));
    }
    g_array_set_size(stacks->pending, 0);
    return entry;
}
