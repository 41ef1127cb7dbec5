#include "counters/translator/counting/scopes.h"

#include "counters/exact/requests.h"
#include "counters/translator/base/guest.h"

struct served {
    struct exact_link link; /* the key is the function's address */
    enum exact_service service;
    struct served *older;
};

static struct table served;
static struct served *newest, *unused;

/* A site's cache has its label in the low half. The high half says which process gave it, and is
 * unlike any that libmmrec itself stores. */
static uint32_t generation = 0xFF000000;
static uint32_t label_count;
static uint64_t last_serial;

static void take_over(uint64_t address, enum exact_service service)
{
    if (scopes_is_served(address))
        return;
    struct served *function = unused ? unused : memory_take(sizeof *function);
    unused = function->older;
    *function = (struct served){.service = service, .older = newest};
    newest = function;
    table_put(&served, &function->link, NULL, address);
    regions_retire(address, address + 1);
}

void scopes_answer_request(struct thread *thread)
{
    uint64_t words[3], address;
    if (!guest_read(words, thread->registers[RAX], sizeof words))
        return;
    if (words[0] == EXACT_REQUEST_LOSE)
        frames_report(thread, EXACT_LOST, 0, 0, NULL);
    else if (words[0] != EXACT_REQUEST_SERVE)
        return;
    /* A newer libmmrec keeps the functions that are unknown here, and they report a loss. */
    for (unsigned i = 0;
         words[0] == EXACT_REQUEST_SERVE && i < LESSER(words[2], EXACT_SERVICE_COUNT); i++)
        if (guest_read(&address, words[1] + i * sizeof address, sizeof address))
            take_over(address, (enum exact_service)i);
    thread->registers[RDX] = 1;
}

bool scopes_is_served(uint64_t address)
{
    return table_find(&served, NULL, address);
}

void scopes_forget_code(uint64_t start, uint64_t end)
{
    for (struct served **place = &newest; *place;) {
        struct served *function = *place;
        if (function->link.key >= start && function->link.key < end) {
            table_remove(&served, NULL, function->link.key);
            *place = function->older;
            function->older = unused;
            unused = function;
        } else {
            place = &function->older;
        }
    }
}

void scopes_forget_labels(void)
{
    generation++;
    label_count = 0;
}

/* The text of an event: its label and arguments. */
static char text[EXACT_LONGEST_TEXT];

/* Returns where the field ends, or NULL if it or an earlier one cannot be read. */
static char *read_field(char *to, uint64_t address)
{
    enum {
        ROOM_FOR_A_NUMBER = 32
    };
    const size_t used = to ? (size_t)(to - text) : 0;
    if (!to || used >= sizeof text - 2 * (size_t)ROOM_FOR_A_NUMBER)
        return to;
    if (!address)
        return text_append(to, "(null)");
    const long length = guest_access_string(to, address, sizeof text - ROOM_FOR_A_NUMBER - used);
    for (long i = 0; i < length; i++)
        if (to[i] == EXACT_FIELD_SEPARATOR)
            to[i] = (char)0xFD; /* which reads as any byte that is not UTF-8 */
    return length < 0 ? NULL : to + length;
}

static char *add_separator(char *to)
{
    const bool has_room = to && to < text + sizeof text - 24;
    return has_room ? text_append(to, (const char[]){EXACT_FIELD_SEPARATOR, 0}) : to;
}

static bool read_fields(uint64_t array, uint64_t count)
{
    char *end = text;
    for (uint64_t i = 0, address; end && i < count; i++) {
        if (!guest_access(&address, (const uint64_t *)array + i, sizeof address))
            return false;
        end = read_field(i ? add_separator(end) : end, address);
    }
    return end;
}

static bool read_label_and_number(uint64_t label, int64_t number)
{
    char *end = add_separator(read_field(text, label));
    if (end)
        text_append_number(text_append(end, number < 0 ? "-" : ""),
                           number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
    return end;
}

/* 0 if the site cannot be read. */
static uint32_t find_label(uint64_t address)
{
    struct exact_site site;
    if (!guest_access(&site, (const void *)address, sizeof site))
        return 0;
    if (site.cache >> 32 == generation)
        return (uint32_t)site.cache;
    site.cache = (uint64_t)generation << 32 | (label_count + 1);
    if (!read_field(text, (uint64_t)site.label) || !guest_write(address, &site, sizeof site))
        return 0;
    link_tell(EXACT_LABEL, 0, text);
    return ++label_count;
}

/* Returns false if the event's text cannot be read. */
static bool serve(struct thread *thread, enum exact_service service)
{
    const uint64_t first = thread->registers[RDI], second = thread->registers[RSI];
    uint32_t label = 0;
    switch (service) {
    case EXACT_SCOPE_END:
        if (second)
            frames_report(thread, EXACT_SCOPE_LEFT, 0, first, NULL);
        return true;
    case EXACT_NAME_THREAD:
        if (!read_field(text, first))
            return false;
        frames_report(thread, EXACT_THREAD_NAME, 0, 0, text);
        return true;
    case EXACT_SCOPE_BEGIN_TEXTS:
        if (!second || !read_fields(first, second))
            return !second;
        break;
    case EXACT_SCOPE_BEGIN_NUMBER:
        if (!read_label_and_number(first, (int64_t)second))
            return false;
        break;
    default:
        if (!(label = find_label(first)))
            return false;
    }
    if (service == EXACT_SITE_INSTANT || service == EXACT_SITE_VALUE ||
        service == EXACT_SITE_COUNT) {
        frames_report(thread, EXACT_INSTANT + (service - EXACT_SITE_INSTANT), label, second, NULL);
        return true;
    }
    /* The serial number is both members of the struct mmrec_scope. */
    thread->registers[RAX] = thread->registers[RDX] = ++last_serial;
    frames_report(thread, EXACT_SCOPE, label, last_serial, label ? NULL : text);
    return true;
}

void scopes_serve(struct thread *thread, uint64_t address)
{
    const enum exact_service service =
        ((struct served *)table_find(&served, NULL, address))->service;
    thread->registers[RAX] = thread->registers[RDX] = 0;
    thread->has_told_name |= service == EXACT_NAME_THREAD;
    frames_report_name(thread);
    if (!serve(thread, service))
        frames_report(thread, EXACT_LOST, 0, 0, NULL);
}
