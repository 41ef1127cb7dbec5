#include "tools/record/exact/code_names.h"

#include "counters/clock.h"
#include "counters/exact/records.h"
#include "decoder/symbols/resolver.h"
#include "tools/record/exact/function_tables.h"

/* Each module has a space of the resolver to itself, under an id that no process has. */
#define FIRST_SPACE (1U << 31)
#define MODULE_START (1ULL << 32)
#define MODULE_SIZE (1ULL << 40)

struct code_names {
    struct resolver *resolver;
    /* The latest answer, and the places that it holds for. */
    const struct location *location;
    uint32_t module;
    uint64_t start, end;
};

struct code_names *code_names_create(void)
{
    struct code_names *names = g_new0(struct code_names, 1);
    names->resolver = resolver_create_live();
    return names;
}

void code_names_destroy(struct code_names *names)
{
    resolver_destroy(names->resolver);
    g_free(names);
}

static struct space *map_file(struct code_names *names, uint32_t id, int descriptor)
{
    g_autofree char *path = function_tables_find_path(descriptor);
    struct space *space = resolver_space(names->resolver, id);
    resolver_map_open(names->resolver, space,
                      &(struct mapping){.start = MODULE_START, .size = MODULE_SIZE, .path = path},
                      descriptor);
    return space;
}

void code_names_add_module(struct code_names *names, uint32_t module, int descriptor)
{
    resolver_prefetch(names->resolver, map_file(names, FIRST_SPACE + module, descriptor),
                      MODULE_START);
}

void code_names_add_other_file(struct code_names *names, uint32_t process, int descriptor)
{
    map_file(names, process, descriptor);
}

const struct location *code_names_find(struct code_names *names, uint32_t process, uint32_t module,
                                       uint64_t place)
{
    struct resolver *resolver = names->resolver;
    if (module == EXACT_VDSO)
        return resolver_intern_label(resolver, "[vdso]", CODE_OF_USER);
    if (module == EXACT_ANONYMOUS) {
        const struct location *location =
            process ? resolver_locate_jit(resolver, process, mmrec_monotonic_now(), place) : NULL;
        return location ? location : resolver_intern_label(resolver, "[jit]", CODE_OF_JIT);
    }
    if (module != names->module || place < names->start || place >= names->end) {
        names->location =
            resolver_locate_line(resolver, resolver_space(resolver, FIRST_SPACE + module),
                                 MODULE_START + place, &names->end);
        names->module = module;
        names->start = place;
        names->end -= MODULE_START;
    }
    return names->location;
}

void code_names_forget(struct code_names *names, uint32_t process)
{
    resolver_forget(names->resolver, process);
    names->module = EXACT_ANONYMOUS;
}
