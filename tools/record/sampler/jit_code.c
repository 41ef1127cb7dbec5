#include "tools/record/sampler/jit_code.h"

#include "tools/record/base/nanoseconds.h"

enum {
    /* A jitdump tells when code took another's place, so an address is looked up again this often,
     * in nanoseconds. */
    EPOCH = 250 * MMREC_MILLISECOND,
    FEWEST_SAMPLES_FOR_HINT = 100,
    UNNAMED_PERCENT_FOR_HINT = 5,
};

struct jit_address {
    uint64_t address, time;
    builder_location location;
    uint64_t hits;
};

void jit_code_init(struct jit_code *jit, struct resolver *resolver, uint32_t process,
                   const char *program, struct builder *builder)
{
    *jit = (struct jit_code){resolver,
                             builder,
                             process,
                             g_strdup(program),
                             g_hash_table_new(NULL, NULL),
                             .places = g_array_new(FALSE, FALSE, sizeof(struct jit_address))};
}

builder_location jit_code_defer(struct jit_code *jit, builder_location meanwhile, uint64_t time,
                                uint64_t address)
{
    const guint number =
        GPOINTER_TO_UINT(g_hash_table_lookup(jit->latest, GSIZE_TO_POINTER(address)));
    struct jit_address *place =
        number ? &g_array_index(jit->places, struct jit_address, number - 1) : NULL;
    if (place &&
        (time < place->time + EPOCH ||
         !resolver_has_jitdump(jit->resolver, resolver_space(jit->resolver, jit->process)))) {
        place->hits++;
        return place->location;
    }
    const struct jit_address added = {address, time,
                                      builder_defer_location(jit->builder, meanwhile), 1};
    if (added.location != meanwhile) {
        g_array_append_val(jit->places, added);
        g_hash_table_insert(jit->latest, GSIZE_TO_POINTER(address),
                            GUINT_TO_POINTER(jit->places->len));
    }
    return added.location;
}

static const char *find_hint(const char *program)
{
    static const struct {
        const char *glob, *hint;
    } runtimes[] = {
        {"node*", "JavaScript functions have no names; run node with --perf-basic-prof"},
        {"java", "Java methods have no names; run java with -XX:+UnlockDiagnosticVMOptions "
                 "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"},
        {"dotnet", ".NET methods have no names; set DOTNET_PerfMapEnabled=1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (g_pattern_match_simple(runtimes[i].glob, program))
            return runtimes[i].hint;
    return "JIT code has no names; make its runtime write a perf map or a jitdump";
}

const char *jit_code_finish(struct jit_code *jit)
{
    uint64_t hits = 0, unnamed = 0;
    for (guint i = 0; i < jit->places->len; i++) {
        const struct jit_address *place = &g_array_index(jit->places, struct jit_address, i);
        const struct location *location =
            resolver_locate_jit(jit->resolver, jit->process, place->time, place->address);
        hits += place->hits;
        if (location)
            builder_settle_location(jit->builder, place->location,
                                    builder_intern_location(jit->builder, location));
        else
            unnamed += place->hits;
    }
    const char *hint = NULL;
    if (jit->samples >= FEWEST_SAMPLES_FOR_HINT) {
        if (2 * unnamed > hits && 100 * unnamed > UNNAMED_PERCENT_FOR_HINT * jit->samples)
            builder_add_doubt(jit->builder, BUILDER_WARNING, hint = find_hint(jit->program));
        else if (!hits && g_str_has_prefix(jit->program, "python"))
            hint = "the samples show the interpreter's functions; from Python 3.12 on, python -X "
                   "perf adds the script's own";
    }
    g_hash_table_unref(jit->latest);
    g_array_unref(jit->places);
    g_free(jit->program);
    return hint;
}
