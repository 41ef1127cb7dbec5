/* Recognises runtimes, sanitizers, Go and libmmrec, and finds the functions that show when
 * libraries are loaded and frames are unwound. */
#include "bpf/probed_module.h"

#include "decoder/elf/libraries.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static bool needs_any(const struct probed_module *module, const char *const *prefixes)
{
    for (char **name = module->needed; *name; name++)
        if (starts_with_any(*name, prefixes))
            return true;
    return false;
}

static void add_helper(struct probed_module *module, const char *name, uint64_t address,
                       uint16_t role)
{
    for (guint i = 0; i < module->helpers->len; i++)
        if (((struct probe *)module->helpers->pdata[i])->address == address)
            return;
    struct probe *probe =
        probe_create(role == ROLE_LOADER ? PROBE_LOADER : PROBE_UNWINDING, name, address);
    probe_add_site(probe, address)->roles = role;
    g_ptr_array_add(module->helpers, probe);
}

static void notice_symbol(void *context, const char *name, const GElf_Sym *symbol)
{
    static const struct {
        const char *name;
        uint16_t role;
    } helpers[] = {
        {"_dl_debug_state", ROLE_LOADER},     {"__cxa_begin_catch", ROLE_CATCH},
        {"__rust_panic_cleanup", ROLE_CATCH}, {"longjmp", ROLE_LONGJMP},
        {"__longjmp_chk", ROLE_LONGJMP},
    };
    struct probed_module *module = context;
    if (symbol->st_shndx == SHN_UNDEF)
        return;
    module->uses_leak_checker |= strcmp(name, "__lsan_do_leak_check") == 0;
    module->checks_itself |= strcmp(name, "BORINGSSL_integrity_test") == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
        if (strcmp(name, helpers[i].name) == 0 && GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
            add_helper(module, name, symbol->st_value, helpers[i].role);
}

static const char *find_refusal(const struct binary *binary)
{
    if (binary->header.e_machine != EM_X86_64 || binary->header.e_ident[EI_CLASS] != ELFCLASS64)
        return "it is not x86-64 code";
    if (binary_section(binary, ".go.buildinfo").data || binary_section(binary, ".gopclntab").data)
        return "it is a Go program, whose stacks move, so that calls cannot be paired with "
               "returns; use Go's own profiler";
    return NULL;
}

struct probed_module *probed_module_create(struct binary *binary)
{
    static const char *const runtimes[] = {
        "ld-",        "libc.so",     "libc-",      "libm.so",  "libm-",      "libdl.",
        "librt.",     "libpthread.", "libstdc++.", "libc++.",  "libc++abi.", "libgcc_s.",
        "libunwind.", "libasan.",    "liblsan.",   "libtsan.", "libubsan.",  "libclang_rt.",
        "libstd-",    "libmmrec.",   NULL};
    static const char *const shells[] = {"sh",      "bash", "dash",  "zsh",   "ksh",
                                         "busybox", "make", "gmake", "ninja", NULL};
    struct probed_module *module = g_new0(struct probed_module, 1);
    module->binary = binary;

    module->name = g_path_get_basename(binary->path);

    module->needed = binary_list_needed(binary);
    module->is_runtime = strstr(module->name, ".so") && starts_with_any(module->name, runtimes);
    module->is_shell = g_strv_contains(shells, module->name) &&
                       starts_with_any(binary->path, (const char *[]){"/bin/", "/usr/", NULL});
    module->uses_mmrec = libraries_find_recorder(binary) != RECORDER_UNUSED;
    module->uses_leak_checker =
        needs_any(module, (const char *[]){"libasan.", "liblsan.", "libclang_rt.asan", NULL});
    module->refusal = find_refusal(binary);
    module->helpers = g_ptr_array_new_with_free_func((GDestroyNotify)probe_destroy);
    module->shards = g_ptr_array_new();
    module->returns = g_hash_table_new(NULL, NULL);
    module->learned = g_hash_table_new(NULL, NULL);
    module->learned_modules = g_ptr_array_new();
    binary_visit_symbols(binary, SHT_DYNSYM, notice_symbol, module);
    binary_visit_symbols(binary, SHT_SYMTAB, notice_symbol, module);
    if (module->refusal)
        g_ptr_array_set_size(module->helpers, 0);
    return module;
}

void probed_module_destroy(struct probed_module *module)
{
    if (!module)
        return;
    g_ptr_array_unref(module->shards);
    g_clear_pointer(&module->probes, g_ptr_array_unref);
    g_ptr_array_unref(module->helpers);
    g_hash_table_unref(module->returns);
    g_hash_table_unref(module->learned);
    g_ptr_array_unref(module->learned_modules);
    g_clear_pointer(&module->functions, functions_free);
    g_strfreev(module->needed);
    g_free(module->name);
    g_free(module);
}

const struct functions *probed_module_functions(struct probed_module *module)
{
    if (!module->functions)
        module->functions = functions_read(module->binary);
    return module->functions;
}
