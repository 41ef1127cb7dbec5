/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds the program's first stack anew, over the one that Valgrind made. That takes Valgrind's
 * traces out of the arguments and the environment, and gives the stack pointer and argv[1] the
 * same addresses whatever the size of the environment or of the program's path:
 *
 *     | argc argv envp auxv ...  argv[0] | argv[1] ... environment ...   what auxv points to |
 *     ^ stack pointer                    ^                                                   ^ top
 *
 * The marks are whole steps apart.
 */
#include "counters/valgrind/startup.h"

#include <config.h>
#include <elf.h>
#include <pub_tool_clientstate.h>

#include "counters/valgrind/options.h"
#include "counters/valgrind/random.h"
#include "counters/valgrind/record_ring.h"

enum {
    TEXT_STEP = 256 << 10,
    VECTOR_STEP = 128 << 10,
    KEPT_SIZE = 2 * VKI_PATH_MAX, /* at the top: the file's path, the platform, the random bytes */
    RANDOM_SIZE = 16,
};

static const char *program;
static Addr entry;
static ULong linker_device, linker_inode;

struct strings {
    char **items;
    SizeT count;
    SizeT size; /* of their text */
};

static void add(struct strings *strings, const char *text)
{
    strings->items =
        VG_(realloc)("exact.strings", strings->items, (strings->count + 1) * sizeof(char *));
    strings->items[strings->count++] = VG_(strdup)("exact.string", text);
    strings->size += VG_(strlen)(text) + 1;
}

static bool is_variable(const char *setting, const char *name)
{
    SizeT length = VG_(strlen)(name);
    return VG_(strncmp)(setting, name, length) == 0 && setting[length] == '=';
}

/* Valgrind puts a library of its own first, which this tool has no use for. */
static bool restore_preload(char *setting)
{
    char *value = VG_(strchr)(setting, '=') + 1;
    const char *own = VG_(strstr)(value, "/vgpreload_core-");
    const char *others = own ? VG_(strchr)(own, ':') : NULL;
    if (others)
        VG_(memmove)(value, others + 1, VG_(strlen)(others));
    /* Before an exec Valgrind removes its library, but leaves the variable. */
    return !own || (others && *value);
}

static struct strings gather_environment(char **settings)
{
    struct strings environment = {0};
    bool binds_now = options.pins & EXACT_PIN_BINDING;
    for (; *settings; settings++) {
        if (is_variable(*settings, "LD_PRELOAD") && !restore_preload(*settings))
            continue;
        if (!(options.name && is_variable(*settings, "VALGRIND_LIB")) &&
            !(binds_now && is_variable(*settings, "LD_BIND_NOW")))
            add(&environment, *settings);
    }
    if (binds_now)
        add(&environment, "LD_BIND_NOW=1");
    const char *seed = options.pins & EXACT_PIN_HASHES ? random_choose_seed_setting(entry) : NULL;
    if (seed)
        add(&environment, seed);
    return environment;
}

static struct strings gather_arguments(char **words, SizeT count)
{
    struct strings arguments = {0};
    bool is_script = count != (SizeT)VG_(sizeXA)(VG_(args_for_client)) + 1;
    const char *name = options.name && *options.name && !is_script ? options.name : NULL;
    for (SizeT i = 0; i < count; i++)
        add(&arguments, i == 0 && name ? name : words[i]);
    program = name ? name : VG_(args_the_exename);
    return arguments;
}

/* Returns the vector's size. */
static SizeT read_auxiliary_vector(const Elf64_auxv_t *vector)
{
    const Elf64_auxv_t *item = vector;
    for (; item->a_type != AT_NULL; item++) {
        Addr value = item->a_un.a_val;
        const NSegment *linker = item->a_type == AT_BASE ? VG_(am_find_nsegment)(value) : NULL;
        if (linker && linker->kind == SkFileC) {
            linker_device = linker->dev;
            linker_inode = linker->ino;
        }
        if (item->a_type == AT_ENTRY)
            entry = value;
        if (item->a_type == AT_RANDOM && options.pins & EXACT_PIN_RANDOM)
            random_fill(1, (UChar *)value, RANDOM_SIZE);
    }
    return (SizeT)(item + 1 - vector) * sizeof *item;
}

/* Returns the end of the pointers, and frees the list. */
static char **place(struct strings *strings, char **pointers, char **text)
{
    for (SizeT i = 0; i < strings->count; i++) {
        *pointers++ = VG_(strcpy)(*text, strings->items[i]);
        *text += VG_(strlen)(*text) + 1;
        VG_(free)(strings->items[i]);
    }
    *pointers++ = NULL;
    VG_(free)(strings->items);
    return pointers;
}

static Addr step_down(Addr from, SizeT size, SizeT step)
{
    return from - VG_ROUNDUP(size, options.pins & EXACT_PIN_STACK ? step : 2 * sizeof(Addr));
}

/* The name by which ps and pkill know the process, which the kernel took from the tool's file. */
static void name_process(void)
{
    const char *slash = VG_(strrchr)(VG_(args_the_exename), '/');
    KERNEL(prctl, VKI_PR_SET_NAME, (UWord)(slash ? slash + 1 : VG_(args_the_exename)));
}

void startup_prepare(ThreadId thread)
{
    Addr stack = VG_(get_SP)(thread);
    SizeT count = *(const SizeT *)stack;
    tl_assert(count > 0);
    char **words = (char **)stack + 1, **settings = words + count + 1, **end = settings;
    while (*end++)
        continue;
    SizeT auxiliary_size = read_auxiliary_vector((const Elf64_auxv_t *)end);
    void *auxiliary = VG_(memcpy)(VG_(malloc)("exact.auxv", auxiliary_size), end, auxiliary_size);
    struct strings arguments = gather_arguments(words, count);
    struct strings environment = gather_environment(settings);

    Addr top = VG_(thread_get_stack_max)(thread) + 1;
    SizeT name_size = VG_(strlen)(arguments.items[0]) + 1;
    SizeT vector_size = (count + environment.count + 3) * sizeof(Addr) + auxiliary_size;
    Addr first_argument =
        step_down(top, KEPT_SIZE + arguments.size - name_size + environment.size, TEXT_STEP);
    stack = step_down(first_argument, name_size + vector_size, VECTOR_STEP);
    bool has_room = VG_(extend_stack)(thread, stack - VG_STACK_REDZONE_SZB);
    tl_assert(has_room);

    char *text = (char *)first_argument - name_size;
    *(SizeT *)stack = count;
    VG_(client_envp) = place(&arguments, (char **)stack + 1, &text);
    VG_(memcpy)(place(&environment, VG_(client_envp), &text), auxiliary, auxiliary_size);
    VG_(free)(auxiliary);
    guest_set_register(thread, REGISTER(RSP), stack);
    name_process();
}

void startup_introduce(bool is_forked)
{
    record_ring_put_text(program);
    for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++) {
        record_ring_put_text(EXACT_ARGUMENT_SEPARATOR);
        record_ring_put_text(*(char **)VG_(indexXA)(VG_(args_for_client), i));
    }
    record_ring_put(EXACT_COMMAND, 0, 0, 0);

    VexArch architecture;
    VexArchInfo processor;
    VG_(machine_get_VexArchInfo)(&architecture, &processor);
    record_ring_put_text(LibVEX_ppVexHwCaps(architecture, processor.hwcaps));
    record_ring_put(EXACT_CPU, 0, 0, 0);

    record_ring_put_text("rules " EXACT_RULES_VERSION ", valgrind " VERSION);
    record_ring_put(EXACT_VERSION, 0, 0, 0);
    record_ring_put_text(program);
    record_ring_put(EXACT_PROGRAM, 0, is_forked, (ULong)VG_(getpid)());
}

Addr startup_entry(void)
{
    return entry;
}

bool startup_is_dynamic_linker(const NSegment *segment)
{
    return linker_inode && segment->ino == linker_inode && segment->dev == linker_device;
}
