/* Reads stapsdt notes:
 *
 *   address | address of .stapsdt.base | semaphore | provider NUL | name NUL | arguments NUL
 *
 * If the file was moved after linking, the base's real address tells by how much. */
#include "bpf/sites/usdt.h"

enum {
    NOTE_TYPE = 3,
    NOP = 0x90,
    LONG_NOP = 0x0f /* its first byte */
};

struct note_reading {
    const struct binary *binary;
    uint64_t base;
    GArray *markers;
};

static void read_note(void *context, const uint8_t *data, size_t size)
{
    struct note_reading *reading = context;
    struct {
        uint64_t address, base, semaphore;
    } head;
    if (size <= sizeof head)
        return;
    memcpy(&head, data, sizeof head);
    const char *texts[3], *at = (const char *)data + sizeof head, *end = (const char *)data + size;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        texts[i] = at;
        if (!(at = memchr(at, 0, (size_t)(end - at))))
            return;
        at++;
    }
    uint64_t shift = reading->base ? reading->base - head.base : 0;
    struct usdt_marker marker = {.address = head.address + shift};
    /* The note of a function that the linker discarded points at something else. */
    const uint8_t *code = binary_read(reading->binary, marker.address, 1);
    if (!code || (*code != NOP && *code != LONG_NOP) ||
        (head.semaphore &&
         !binary_address_to_offset(reading->binary, head.semaphore + shift, &marker.semaphore)))
        return;
    marker.name = g_strconcat(texts[0], ":", texts[1], NULL);
    marker.arguments = g_strsplit(texts[2], " ", 0);
    g_array_append_val(reading->markers, marker);
}

static void clear_marker(void *pointer)
{
    struct usdt_marker *marker = pointer;
    g_free(marker->name);
    g_strfreev(marker->arguments);
}

GArray *usdt_read_markers(const struct binary *binary)
{
    struct note_reading reading = {binary, binary_section(binary, ".stapsdt.base").address,
                                   g_array_new(FALSE, FALSE, sizeof(struct usdt_marker))};
    g_array_set_clear_func(reading.markers, clear_marker);
    binary_visit_notes(binary, "stapsdt", NOTE_TYPE, read_note, &reading);
    return reading.markers;
}
