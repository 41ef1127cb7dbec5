/* Reads what Go's runtime/symtab.go describes. The numbers are sizes in bytes, and the fields in
 * brackets came with Go 1.20:
 *
 *   header    magic 4 | 0 0 | instruction size 1 | pointer size 1 | functions 8 | files 8 |
 *             start of text 8 | offsets of the five parts, 8 each
 *   index     entry 4 | offset of the function 4, for each function; then the end of the last
 *   function  entry 4 | name 4 | unused 12 | files 4 | lines 4 | series 4 | unit 4 |
 *             [first line 4] | unused 3 | data 1 | offset of each series 4 | of each datum 4
 *   call      unused 12 | name 4 | caller's place 4, or [unused 4 | name 4 | place 4 | first line
 * 4]
 *
 * A series gives a value for each place in a function, as pairs of differences. */
#include "decoder/elf/go_table.h"

#include "decoder/base/byte_cursor.h"
#include "decoder/elf/functions.h"
#include "recorder/offline/location.h"

#define MAGIC_1_18 UINT32_C(0xFFFFFFF0)
#define MAGIC_1_20 UINT32_C(0xFFFFFFF1)

enum {
    SERIES_OF_CALLS = 2,
    DATUM_OF_CALLS = 3,
    DEEPEST_INLINING = 256,
    /* Words of the runtime's `moduledata`, which starts with the table's address. */
    MODULE_TEXT = 22,
    MODULE_RODATA_FIRST = 37,
    MODULE_RODATA_LAST = 41,
};

enum part {
    NAMES,
    UNITS,
    FILES,
    SERIES,
    FUNCTIONS,
    PART_COUNT
};

struct go_table {
    const struct binary *binary;
    struct cursor parts[PART_COUNT];
    bool has_first_lines;
    unsigned instruction_size;
    uint64_t function_count;
    uint64_t text;
    uint64_t data; /* the address that functions' data count from; 0 if unknown */
};

struct go_function {
    uint32_t entry;
    uint32_t end;
    uint32_t name;
    uint32_t files;
    uint32_t lines;
    uint32_t unit;
    uint32_t first_line;
    uint32_t call_series; /* or 0 */
    uint32_t calls;
};

static struct cursor skip(struct cursor cursor, uint64_t size)
{
    cursor_take(&cursor, size);
    return cursor;
}

static uint32_t number_of(struct cursor cursor, uint64_t index)
{
    cursor_take(&cursor, index * sizeof(uint32_t));
    return cursor_take_u32(&cursor);
}

static const char *text_at(const struct go_table *table, enum part part, uint32_t offset)
{
    struct cursor cursor = skip(table->parts[part], offset);
    const char *text = cursor_take_text(&cursor);
    return *text ? text : NULL;
}

/* In `moduledata` the address of the functions' data follows the last that is .rodata's. */
static void read_module(struct go_table *table, struct bytes section, uint64_t table_address)
{
    const struct words words = {section.data, section.size / sizeof(uint64_t),
                                table->parts[NAMES].is_big_endian};
    const uint64_t rodata = binary_section(table->binary, ".rodata").address;
    for (size_t i = 0; i + MODULE_RODATA_LAST + 1 < words.count; i++) {
        if (words_at(&words, i) != table_address || words_at(&words, i + 1) <= table_address)
            continue;
        table->text = table->text ? table->text : words_at(&words, i + MODULE_TEXT);
        for (size_t j = i + MODULE_RODATA_FIRST; j <= i + MODULE_RODATA_LAST; j++)
            if (words_at(&words, j) == rodata)
                table->data = words_at(&words, j + 1);
        return;
    }
}

struct go_table *go_table_open(const struct binary *binary)
{
    struct bytes section = binary_section(binary, ".gopclntab");
    if (!section.data)
        section = binary_section(binary, ".data.rel.ro.gopclntab");
    const struct cursor whole = binary_cursor(binary, section);
    struct cursor header = whole;
    const uint32_t magic = cursor_take_u32(&header);
    cursor_take(&header, 2);
    struct go_table table = {binary, .has_first_lines = magic == MAGIC_1_20,
                             .instruction_size = cursor_take_u8(&header)};
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_take_u8(&header) != sizeof(uint64_t))
        return NULL;
    const uint64_t function_count = cursor_take_u64(&header);
    table.function_count = MIN(function_count, section.size);
    cursor_take_u64(&header);
    table.text = cursor_take_u64(&header);
    for (size_t i = 0; i < PART_COUNT; i++)
        table.parts[i] = skip(whole, cursor_take_u64(&header));
    const struct bytes module = binary_section(binary, ".go.module");
    read_module(&table, module.data ? module : binary_section(binary, ".noptrdata"),
                section.address);
    return table.text ? g_memdup2(&table, sizeof table) : NULL;
}

GArray *go_table_list(const struct go_table *table)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct code_range));
    for (uint64_t i = 0; i < table->function_count; i++) {
        const uint32_t entry = number_of(table->parts[FUNCTIONS], 2 * i);
        const uint32_t end = number_of(table->parts[FUNCTIONS], 2 * i + 2);
        if (end <= entry)
            break;
        g_array_append_val(
            list, ((struct code_range){.address = table->text + entry, .size = end - entry}));
    }
    return list;
}

static bool find_function(const struct go_table *table, uint64_t place, struct go_function *found)
{
    const struct cursor index = table->parts[FUNCTIONS];
    uint64_t low = 0, high = table->function_count;
    if (place < number_of(index, 0) || place >= number_of(index, 2 * high))
        return false;
    while (high - low > 1) {
        const uint64_t middle = low + (high - low) / 2;
        *(number_of(index, 2 * middle) <= place ? &low : &high) = middle;
    }
    struct cursor fields = skip(index, number_of(index, 2 * low + 1));
    *found = (struct go_function){.entry = number_of(fields, 0),
                                  .end = number_of(index, 2 * low + 2),
                                  .name = number_of(fields, 1),
                                  .files = number_of(fields, 5),
                                  .lines = number_of(fields, 6),
                                  .unit = number_of(fields, 8),
                                  .first_line = table->has_first_lines ? number_of(fields, 9) : 0};
    const uint64_t series_count = number_of(fields, 7);
    cursor_take(&fields, (9U + table->has_first_lines) * sizeof(uint32_t) + 3);
    if (cursor_take_u8(&fields) > DATUM_OF_CALLS && series_count > SERIES_OF_CALLS) {
        found->call_series = number_of(fields, SERIES_OF_CALLS);
        found->calls = number_of(fields, series_count + DATUM_OF_CALLS);
    }
    return !fields.has_overrun;
}

/* Negative if the series has no value at that distance from the function's entry. Lowers *span to
 * the number of bytes for which the value holds. */
static int32_t value_at(const struct go_table *table, uint32_t series, uint64_t distance,
                        uint64_t *span)
{
    struct cursor pairs = skip(table->parts[SERIES], series);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; series && !pairs.has_overrun;) {
        const uint32_t change = (uint32_t)cursor_take_varint(&pairs);
        if (!change && end)
            break;
        value += change >> 1 ^ -(change & 1);
        end += cursor_take_varint(&pairs) * table->instruction_size;
        if (distance < end) {
            *span = MIN(*span, end - distance);
            return (int32_t)value;
        }
    }
    return -1;
}

/* Names the frame if it is an inlined call, and moves `distance` to the place of that call. */
static bool leave_call(const struct go_table *table, const struct go_function *function,
                       uint64_t *distance, uint64_t *span, struct source_frame *frame)
{
    const int32_t number = value_at(table, function->call_series, *distance, span);
    if (number < 0 || !table->data)
        return false;
    const size_t size = table->has_first_lines ? 16 : 20, name = table->has_first_lines ? 1 : 3;
    const uint8_t *data =
        binary_read(table->binary, table->data + function->calls + (size_t)number * size, size);
    if (!data)
        return false;
    const struct cursor call = binary_cursor(table->binary, (struct bytes){data, size, 0});
    frame->function = text_at(table, NAMES, number_of(call, name));
    frame->first_line = table->has_first_lines ? number_of(call, 3) : 0;
    *distance = number_of(call, name + 1);
    return true;
}

bool go_table_find(const struct go_table *table, uint64_t address, GArray *frames, uint64_t *end)
{
    struct go_function function;
    if (!find_function(table, address - table->text, &function)) {
        const uint64_t first = table->text + number_of(table->parts[FUNCTIONS], 0);
        *end = first > address ? MIN(*end, first) : *end;
        return false;
    }
    uint64_t span = function.end - (address - table->text), span_of_callers = 0;
    uint64_t distance = address - table->text - function.entry;
    for (unsigned depth = 0, is_inlined = true; is_inlined; depth++) {
        uint64_t *limit = depth ? &span_of_callers : &span;
        const int32_t file = value_at(table, function.files, distance, limit);
        const int32_t line = value_at(table, function.lines, distance, limit);
        struct source_frame frame = {text_at(table, NAMES, function.name), NULL,
                                     (uint32_t)MAX(line, 0), function.first_line};
        if (file >= 0)
            frame.file = text_at(table, FILES,
                                 number_of(table->parts[UNITS], function.unit + (uint64_t)file));
        is_inlined =
            depth < DEEPEST_INLINING && leave_call(table, &function, &distance, limit, &frame);
        g_array_append_val(frames, frame);
    }
    *end = MIN(*end, address + span);
    return true;
}
