/* Searches .eh_frame_hdr. In the one encoding that linkers write, all numbers have four bytes:
 *
 *   index        1 1b 03 3b | frames | count | start, description | start, description | ...
 *   description  length | common part | start | size | ...
 *
 * The index counts from its own beginning, and a description's start from where it is stored. */
#include "decoder/elf/unwind_table.h"

enum {
    HEADER_SIZE = 12,
    ENTRY_SIZE = 8,
    START_FIELD = 8,
    SIZE_FIELD = 12
};

static uint64_t read_signed(const uint8_t *data)
{
    int32_t number;
    memcpy(&number, data, sizeof number);
    return (uint64_t)(int64_t)number;
}

struct unwind_table unwind_table_find(const struct binary *binary)
{
    struct bytes index = binary_section(binary, ".eh_frame_hdr");
    bool is_usual = index.size >= HEADER_SIZE && memcmp(index.data, "\x01\x1b\x03\x3b", 4) == 0;
    return (struct unwind_table){binary, is_usual ? index : (struct bytes){0}};
}

struct code_range unwind_table_look_up(const struct unwind_table *table, uint64_t address)
{
    const struct bytes *index = &table->index;
    const uint8_t *last = NULL;
    size_t low = 0, high = index->size ? (index->size - HEADER_SIZE) / ENTRY_SIZE : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const uint8_t *entry = index->data + HEADER_SIZE + middle * ENTRY_SIZE;
        if (index->address + read_signed(entry) <= address) {
            last = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!last)
        return (struct code_range){0};
    uint64_t place = index->address + read_signed(last + 4);
    const uint8_t *description = binary_read(table->binary, place, SIZE_FIELD + 4);
    struct code_range range = {.address = index->address + read_signed(last)};
    if (description &&
        place + START_FIELD + read_signed(description + START_FIELD) == range.address &&
        binary_address_to_offset(table->binary, range.address, &range.offset))
        range.size = (uint32_t)read_signed(description + SIZE_FIELD);
    return address - range.address < range.size ? range : (struct code_range){0};
}

GArray *unwind_table_list(const struct binary *binary)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
    const struct bytes section = binary_section(binary, ".eh_frame");
    for (struct cursor rest = binary_cursor(binary, section); rest.left;) {
        const uint64_t place = section.address + section.size - rest.left;
        struct cursor entry = cursor_take_part(&rest, cursor_take_u32(&rest));
        const bool is_description = cursor_take_u32(&entry) != 0;
        struct code_range range = {.address = place + START_FIELD +
                                              extend_sign(cursor_take_u32(&entry), 4)};
        range.size = cursor_take_u32(&entry);
        if (is_description && range.size &&
            binary_address_to_offset(binary, range.address, &range.offset))
            g_array_append_val(ranges, range);
    }
    code_ranges_sort(ranges);
    return ranges;
}
