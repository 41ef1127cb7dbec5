/* Reads a damaged ELF file as the collector and the symbolizer do. Nothing in it is run. */
#include "decoder/elf/assembly.h"
#include "tests/fuzz/targets.h"

#if HAVE_COLLECTOR
#include "bpf/markers.h"
#include "bpf/operands.h"

static void read_markers(const struct binary *binary)
{
    g_autoptr(GArray) markers = markers_read(binary);
    struct value_request request;
    operands_parse_request("arg1+8:int", &request, NULL);
    for (unsigned i = 0; i < markers->len; i++) {
        const struct marker *marker = &g_array_index(markers, struct marker, i);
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
        assembly_find(assembly, code.address + code.size);
        unwind_table_look_up(&table, code.address);
        const volatile uint8_t *bytes = binary_read(binary, code.address, code.size);
        if (bytes && code.size)
            (void)(bytes[0] + bytes[code.size - 1]);
    }
    assembly_free(assembly);
    functions_free(functions);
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
    binary_close(binary);
}
