/* The disassembler is binutils' objdump, run as a program. */
#include "analyzers/annotate/module_file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "decoder/base/names.h"
#include "decoder/elf/regular_file.h"
#include "decoder/elf/unwind_table.h"

struct module_file {
    const char *objdump;
    struct binary *binary; /* NULL if there is a problem */
    char *problem;
    uint64_t built_at;
    struct functions *functions; /* read on first use */
    GHashTable *disassembled;    /* from a function's address to its instructions */
    GStringChunk *texts;
};

/* Returns why the file at `path` is not the build that ran, or NULL. */
static char *open_build(struct module_file *module, const char *path, const char *build_id,
                        uint64_t recorded_at, struct file_times *times)
{
    if (!g_path_is_absolute(path))
        return g_strdup("the code is in no file");
    g_autoptr(GError) cause = NULL;
    const int descriptor = regular_file_open(path, &cause);
    if (descriptor < 0)
        return g_strconcat("cannot read the binary: ", cause->message, NULL);
    *times = file_times_of(descriptor);
    struct binary *binary = binary_open_descriptor(descriptor, path, NULL);
    close(descriptor);
    g_autofree char *found_id = binary ? binary_build_id(binary) : NULL;
    if (binary && (build_id ? g_strcmp0(found_id, build_id) == 0 : times->changed <= recorded_at)) {
        binary_drop_descriptor(binary);
        module->binary = binary;
        return NULL;
    }
    if (!binary)
        return g_strdup("the binary is no longer an ELF file");
    binary_close(binary);
    return g_strdup(build_id ? "the binary was rebuilt since the recording"
                             : "the binary has no build id, and is newer than the recording");
}

static void free_instructions(void *instructions)
{
    g_array_unref(instructions);
}

struct module_file *module_file_open(const char *path, const char *build_id, uint64_t recorded_at,
                                     const char *objdump)
{
    struct module_file *module = g_new0(struct module_file, 1);
    module->objdump = objdump;
    module->disassembled =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_instructions);
    module->texts = g_string_chunk_new(4096);
    struct file_times times = {0};
    module->problem = open_build(module, path, build_id, recorded_at, &times);
    if (!module->binary && build_id && strlen(build_id) > 2) {
        g_autofree char *copy = perf_cache_path(build_id, "elf");
        g_free(open_build(module, copy, build_id, recorded_at, &times));
    }
    module->built_at = module->binary ? times.modified : 0;
    return module;
}

void module_file_close(struct module_file *module)
{
    g_clear_pointer(&module->functions, functions_free);
    g_clear_pointer(&module->binary, binary_close);
    g_hash_table_destroy(module->disassembled);
    g_string_chunk_free(module->texts);
    g_free(module->problem);
    g_free(module);
}

uint64_t module_file_built_at(const struct module_file *module)
{
    return module->built_at;
}

/* Finds the function around `address`, since disassembly needs a known start. The range's size is 0
 * if there is none. */
static struct code_range find_range(struct module_file *module, uint64_t address)
{
    const struct unwind_table table = unwind_table_find(module->binary);
    const struct code_range range = unwind_table_look_up(&table, address);
    if (range.size)
        return range;
    if (!module->functions)
        module->functions = functions_read(module->binary);
    const struct function *function = functions_find(module->functions, address);
    return function && address - function->code.address < function->code.size ? function->code
                                                                              : range;
}

/* An instruction's line is "  1139:\tadd %eax,%ebx". */
static void parse_instructions(struct module_file *module, const char *output, GArray *instructions)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *end;
        const uint64_t address = g_ascii_strtoull(*line, &end, 16);
        if (end == *line || !g_str_has_prefix(end, ":\t"))
            continue;
        const struct numbered_text instruction = {
            address, text_keep_valid(module->texts, g_strchomp(g_strdelimit(end + 2, "\t", ' ')))};
        g_array_append_val(instructions, instruction);
    }
}

/* Returns why it failed, or NULL. objdump would ask the servers in DEBUGINFOD_URLS for symbols. */
static char *run_objdump(struct module_file *module, struct code_range range, GArray *instructions)
{
    g_autofree char *start = g_strdup_printf("--start-address=0x%" PRIx64, range.address);
    g_autofree char *stop =
        g_strdup_printf("--stop-address=0x%" PRIx64, range.address + range.size);
    const char *const words[] = {module->objdump,
                                 "--disassemble",
                                 "--disassemble-zeroes",
                                 "--demangle",
                                 "--no-show-raw-insn",
                                 start,
                                 stop,
                                 module->binary->path,
                                 NULL};
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "DEBUGINFOD_URLS");
    g_autofree char *output = NULL;
    g_autofree char *complaint = NULL;
    g_autoptr(GError) error = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)(uintptr_t)words, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
                      &output, &complaint, &status, &error))
        return g_strdup_printf("%s; install binutils, or name an objdump with --objdump",
                               error->message);
    if (status != 0) {
        g_autofree char *valid = g_utf8_make_valid(g_strstrip(complaint), -1);
        return g_strconcat(valid, "; name an objdump for this code with --objdump", NULL);
    }
    parse_instructions(module, output, instructions);
    return NULL;
}

static const GArray *find_instructions(struct module_file *module, struct code_range range)
{
    GArray *instructions = g_hash_table_lookup(module->disassembled, &range.address);
    if (instructions)
        return instructions;
    instructions = g_array_new(false, false, sizeof(struct numbered_text));
    g_hash_table_insert(module->disassembled, g_memdup2(&range.address, sizeof range.address),
                        instructions);
    char *problem = run_objdump(module, range, instructions);
    if (problem) { /* objdump would fail for the module's other functions too. */
        g_free(module->problem);
        module->problem = problem;
        g_clear_pointer(&module->binary, binary_close);
    }
    return instructions;
}

const GArray *module_file_disassemble(struct module_file *module, uint64_t address, unsigned *index,
                                      const char **problem)
{
    const struct code_range range =
        module->binary ? find_range(module, address) : (struct code_range){0};
    const GArray *instructions = range.size ? find_instructions(module, range) : NULL;
    unsigned after = 0;
    for (unsigned high = instructions ? instructions->len : 0; after < high;) {
        const unsigned middle = after + (high - after) / 2;
        if (g_array_index(instructions, struct numbered_text, middle).number <= address)
            after = middle + 1;
        else
            high = middle;
    }
    if (after) {
        *index = after - 1;
        return instructions;
    }
    *problem = module->binary ? "no symbol or unwind table tells where the function starts"
                              : module->problem;
    return NULL;
}
