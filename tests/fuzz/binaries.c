/* Reads a damaged ELF file as the collector and the symbolizer do. Nothing in it is run. */
#include "decoder/elf/assembly.h"
#include "decoder/symbols/module_image.h"
#include "recorder/offline/location.h"
#include "tests/fuzz/targets.h"

#if HAVE_COLLECTOR
#include "bpf/sites/operands.h"
#include "bpf/sites/usdt.h"

static void read_markers(const struct binary *binary)
{
    g_autoptr(GArray) markers = usdt_read_markers(binary);
    struct value_request request;
    operands_parse_request("arg1+8:int", &request, NULL);
    for (unsigned i = 0; i < markers->len; i++) {
        const struct usdt_marker *marker = &g_array_index(markers, struct usdt_marker, i);
        struct operand argument, resolved;
        for (char **text = marker->arguments; *text; text++)
            if (operands_parse_marker(*text, binary, marker->address, &argument))
                operands_resolve(&request, &argument, &resolved);
    }
}
#endif

static void read_functions(const struct binary *binary)
{
    const struct unwind_table table = unwind_table_find(binary);
    struct functions *functions = functions_read(binary);
    struct assembly *assembly = assembly_read(binary);
    for (size_t i = 0; i < functions->count; i++) {
        struct function *function = &functions->items[i];
        const struct code_range code = function->code;
        note_outcome(function_name(function));
        functions_find(functions, code.address + code.size);
        assembly_find(assembly, code.address + code.size, &(uint64_t){UINT64_MAX});
        unwind_table_look_up(&table, code.address);
        const volatile uint8_t *bytes = binary_read(binary, code.address, code.size);
        if (bytes && code.size)
            (void)(bytes[0] + bytes[code.size - 1]);
    }
    assembly_free(assembly);
    functions_free(functions);
}

/* Takes over the binary. */
static void read_frames(struct binary *binary)
{
    const struct bytes text = binary_section(binary, ".text");
    struct binary_cache *images = module_images_create();
    struct module_image *image = module_image_acquire(binary_cache_add(images, binary));
    g_autoptr(GArray) frames = g_array_new(FALSE, TRUE, sizeof(struct source_frame));
    for (size_t at = 0; at < text.size; at += text.size / 64 + 1) {
        module_image_find_frames(image, "input", text.address + at, g_array_set_size(frames, 0),
                                 &(uint64_t){UINT64_MAX});
        for (guint i = 0; i < frames->len; i++) {
            const struct source_frame *frame = &g_array_index(frames, struct source_frame, i);
            note_outcome(frame->function);
            note_outcome(frame->file ? frame->file : "");
        }
    }
    binary_cache_destroy(images);
}

void fuzz_elf(const uint8_t *data, size_t size)
{
    save_bytes(INPUT, data, size);
    struct binary *binary = binary_open(INPUT, NULL);
    if (!binary)
        return;
    read_functions(binary);
#if HAVE_COLLECTOR
    read_markers(binary);
#endif
    g_free(binary_build_id(binary));
    g_strfreev(binary_list_needed(binary));
    read_frames(binary);
}

/* The input's first byte picks a specimen, and the rest replaces that from its first debug section
 * on. So every change reaches the DWARF, in a file that is otherwise sound. */
void fuzz_line_tables(const uint8_t *data, size_t size)
{
    const char *path = size && data[0] & 1 ? "lines-5.so" : "lines-4.so";
    g_autofree char *bytes = NULL;
    size_t length;
    struct binary *binary = binary_open(path, NULL);
    if (!binary || !g_file_get_contents(path, &bytes, &length, NULL))
        g_error("cannot read %s", path);
    size_t start = length, end = 0;
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = binary_next_section(binary, &section, &header));) {
        if (g_str_has_prefix(name, ".debug_")) {
            start = MIN(start, header.sh_offset);
            end = MAX(end, header.sh_offset + header.sh_size);
        }
    }
    binary_close(binary);
    if (size)
        memcpy(bytes + start, data + 1, MIN(size - 1, end - start));
    save_bytes(INPUT, bytes, length);
    binary = binary_open(INPUT, NULL);
    if (!binary)
        g_error("the debug sections of %s hold a header", path);
    read_frames(binary);
}
