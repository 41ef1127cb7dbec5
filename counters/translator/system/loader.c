#include "counters/translator/system/loader.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <sys/mman.h>

#include "counters/translator/counting/transfers.h"
#include "counters/translator/pins/random.h"
#include "counters/translator/system/elf_file.h"
#include "counters/translator/system/memory_calls.h"
#include "counters/translator/system/signals.h"
#include "counters/translator/system/threads.h"
#include "counters/translator/x86/processor.h"

#define BREAK_OF_MOVABLE_PROGRAM 0x555555560000ULL
#define FIRST_STACK_SIZE (128ULL << 10)
#define LARGEST_STACK (1ULL << 40)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED)

enum {
    FACT_COUNT = 21,
    RANDOM_SIZE = 16,
    /* Enough for AMX, and the same on every machine. */
    LEAST_SIGNAL_STACK = 12288,
};

extern const uint8_t vdso_start[], vdso_end[];

struct image {
    uint64_t bias, entry, segments, end;
    uint16_t segment_count;
    bool is_perl;
};

uint64_t invocation_find_fact(const struct invocation *invocation, uint64_t type)
{
    const Elf64_auxv_t *fact = invocation->facts;
    while (fact->a_type != AT_NULL && fact->a_type != type)
        fact++;
    return fact->a_un.a_val;
}

static uint64_t map(uint64_t address, uint64_t size, int protection, int flags, int file,
                    uint64_t offset)
{
    const long result = memory_calls_map(address, size, protection, flags, file, offset);
    if (kernel_has_failed(result))
        link_give_up("could not be mapped into memory; raise the limits that ulimit -a shows");
    return (uint64_t)result;
}

static void map_segment(struct image *image, const Elf64_Phdr *segment, int file)
{
    const int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                           (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                           (segment->p_flags & PF_X ? PROT_EXEC : 0);
    const uint64_t address = image->bias + segment->p_vaddr, start = address & -PAGE;
    const uint64_t file_end = address + segment->p_filesz;
    const uint64_t middle = segment->p_filesz ? round_up(file_end, PAGE) : start;
    const uint64_t end = round_up(address + segment->p_memsz, PAGE);
    if (middle > start) {
        map(start, middle - start, protection, MAP_PRIVATE | MAP_FIXED, file,
            segment->p_offset - (address - start));
        if (segment->p_memsz > segment->p_filesz && protection & PROT_WRITE)
            memset((void *)file_end, 0, middle - file_end);
        const struct module *module = mappings_find(start)->module;
        image->is_perl |= module && module->facts.is_perl;
    }
    if (end > middle)
        map(middle, end - middle, protection | READ_WRITE, PRIVATE_MEMORY, -1, 0);
}

static struct image map_image(struct elf_file *elf, int file)
{
    if (file < 0 || !elf_file_read(elf, file))
        link_give_up("or its dynamic linker changed while it was being started");
    const Elf64_Ehdr *header = &elf->header;
    struct image image = {.segment_count = header->e_phnum};
    if (header->e_type == ET_DYN) {
        const uint64_t size = elf->highest - elf->lowest;
        image.bias = map(mappings_find_room(size, elf->alignment), size, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) -
                     elf->lowest;
    }
    for (const Elf64_Phdr *segment = elf->segments; segment < elf->segments + header->e_phnum;
         segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        map_segment(&image, segment, file);
        if (header->e_phoff - segment->p_offset < segment->p_filesz)
            image.segments = image.bias + segment->p_vaddr + header->e_phoff - segment->p_offset;
    }
    image.entry = image.bias + header->e_entry;
    image.end = image.bias + elf->highest;
    return image;
}

/* Takes the program's headers, and overwrites them. */
static struct image map_interpreter(struct elf_file *elf)
{
    const int file = (int)kernel_call(SYS_open, elf->interpreter, O_RDONLY);
    is_mapping_interpreter = true;
    const struct image image = map_image(elf, file);
    is_mapping_interpreter = false;
    kernel_call(SYS_close, file);
    return image;
}

static uint64_t map_vdso(void)
{
    static const struct module module = {.facts.number = EXACT_VDSO};
    const uint64_t start = map(0, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy((void *)start, vdso_start, (size_t)(vdso_end - vdso_start));
    kernel_call(SYS_mprotect, start, PAGE, PROT_READ | PROT_EXEC);
    mappings_add((struct mapping){start, start + PAGE, PROT_READ | PROT_EXEC, .module = &module,
                                  .bias = start});
    return start;
}

/* The stack
 *
 *     ... grows down | argc | argv, envp, auxv ... | random, names ... argv[0] | argv[1] ...
 * environ GUEST_STACK_TOP
 *
 * Each bar is at a fixed address, unless the lists or argv[0] are huge. Only the part below
 * GUEST_STACK_TOP is the mapping that counts against RLIMIT_STACK. */

struct stack_plan {
    const char *added[3]; /* to the environment */
    size_t argument_count, setting_count;
    uint64_t pointer, names, second_argument, end;
};

static size_t measure(char *const *strings, uint64_t *size)
{
    size_t count = 0;
    for (; strings[count]; count++)
        *size += strlen(strings[count]) + 1;
    return count;
}

static bool has_setting(const struct invocation *invocation, const char *prefix)
{
    for (char **setting = invocation->environment; *setting; setting++)
        if (text_after(*setting, prefix))
            return true;
    return false;
}

static struct stack_plan plan_stack(const struct invocation *invocation, bool is_perl)
{
    const uint64_t step = 64 << 10;
    struct stack_plan plan = {0};
    size_t added = 0;
    if (settings & EXACT_PIN_BINDING && !has_setting(invocation, "LD_BIND_NOW="))
        plan.added[added++] = "LD_BIND_NOW=1";
    /* A seed of 0 also turns PERL_PERTURB_KEYS off. */
    if (settings & EXACT_PIN_HASHES && is_perl && !has_setting(invocation, "PERL_HASH_SEED="))
        plan.added[added++] = "PERL_HASH_SEED=0";
    uint64_t size = 64;
    plan.argument_count = measure(invocation->arguments, &size);
    plan.setting_count = measure(invocation->environment, &size) + added;
    const size_t words = plan.argument_count + plan.setting_count + 3 + 2 * (size_t)FACT_COUNT;
    const size_t first = plan.argument_count ? strlen(invocation->arguments[0]) : 0;
    plan.pointer =
        GUEST_STACK_TOP - 16 - (settings & EXACT_PIN_STACK ? 0 : round_up(size, 16) % PAGE);
    plan.names = GUEST_STACK_TOP + round_up(words * sizeof(uint64_t), step);
    plan.second_argument = plan.names + round_up(2ULL * PATH_MAX + first, step);
    plan.end = round_up(plan.second_argument + size, PAGE);
    return plan;
}

static uint64_t *put_strings(uint64_t *list, char **at, const char *const *strings)
{
    for (; *strings; strings++) {
        *list++ = (uint64_t)*at;
        *at = text_append(*at, *strings) + 1;
    }
    return list;
}

static void build_stack(struct thread *thread, const struct invocation *invocation,
                        const struct image *program, uint64_t interpreter, int protection)
{
    const struct stack_plan plan = plan_stack(invocation, program->is_perl);
    map(GUEST_STACK_TOP, plan.end - GUEST_STACK_TOP, READ_WRITE, PRIVATE_MEMORY, -1, 0);
    map(GUEST_STACK_TOP - FIRST_STACK_SIZE, FIRST_STACK_SIZE, protection,
        PRIVATE_MEMORY | MAP_GROWSDOWN, -1, 0);
    mappings_add((struct mapping){GUEST_STACK_TOP - LARGEST_STACK, GUEST_STACK_TOP,
                                  .protection = protection});

    const uint64_t platform = plan.names + RANDOM_SIZE, name = platform + 16;
    memcpy((void *)plan.names, (const void *)invocation_find_fact(invocation, AT_RANDOM),
           RANDOM_SIZE);
    if (settings & EXACT_PIN_RANDOM)
        random_fill(thread, plan.names, RANDOM_SIZE);
    text_append((char *)platform, "x86_64");
    text_append((char *)name, invocation->name);

    uint64_t *list = (uint64_t *)plan.pointer;
    char *const first = (char *)plan.second_argument -
                        (plan.argument_count ? strlen(invocation->arguments[0]) + 1 : 0);
    char *at = first;
    *list++ = plan.argument_count;
    list = put_strings(list, &at, (const char *const *)invocation->arguments) + 1;
    char *const settings_start = at;
    list = put_strings(list, &at, (const char *const *)invocation->environment);
    list = put_strings(list, &at, plan.added) + 1;

    const bool is_native = settings & EXACT_NATIVE_CPU;
    const uint64_t facts[FACT_COUNT][2] = {
        {AT_SYSINFO_EHDR, map_vdso()},
        {AT_MINSIGSTKSZ, LEAST_SIGNAL_STACK},
        {AT_HWCAP, processor_identify(1, 0).edx},
        {AT_PAGESZ, PAGE},
        {AT_CLKTCK, invocation_find_fact(invocation, AT_CLKTCK)},
        {AT_PHDR, program->segments},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, program->segment_count},
        {AT_BASE, interpreter},
        {AT_FLAGS, 0},
        {AT_ENTRY, program->entry},
        {AT_UID, invocation_find_fact(invocation, AT_UID)},
        {AT_EUID, invocation_find_fact(invocation, AT_EUID)},
        {AT_GID, invocation_find_fact(invocation, AT_GID)},
        {AT_EGID, invocation_find_fact(invocation, AT_EGID)},
        {AT_SECURE, invocation_find_fact(invocation, AT_SECURE)},
        {AT_RANDOM, plan.names},
        {AT_HWCAP2, is_native ? invocation_find_fact(invocation, AT_HWCAP2) : 0},
        {AT_EXECFN, name},
        {AT_PLATFORM, platform},
        {AT_NULL, 0},
    };
    memcpy(list, facts, sizeof facts);
    thread->registers[RSP] = plan.pointer;

    /* Where the kernel allows it, /proc shows the program's arguments, environment and stack. */
    const uint64_t heap = (uint64_t)memory_calls_move_break(0);
    const struct prctl_mm_map shown = {
        .start_code = program->entry,
        .end_code = program->end,
        .start_data = program->end,
        .end_data = program->end,
        .start_brk = heap,
        .brk = heap,
        .start_stack = plan.pointer,
        .arg_start = (uint64_t)first,
        .arg_end = (uint64_t)settings_start,
        .env_start = (uint64_t)settings_start,
        .env_end = (uint64_t)at,
        .auxv = (void *)list,
        .auxv_size = sizeof facts,
        .exe_fd = UINT32_MAX,
    };
    kernel_call(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &shown, sizeof shown, 0L);
}

static void take_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at == '/')
            name = at + 1;
    kernel_call(SYS_prctl, PR_SET_NAME, name);
}

struct thread *loader_load(int file, const struct invocation *invocation)
{
    struct elf_file elf;
    take_name(invocation->name);
    const struct image program = map_image(&elf, file);
    const bool has_interpreter = *elf.interpreter;
    const int protection = READ_WRITE | (elf.has_executable_stack ? PROT_EXEC : 0);
    memory_calls_init_break(elf.header.e_type == ET_DYN ? BREAK_OF_MOVABLE_PROGRAM : program.end);
    const struct image interpreter =
        has_interpreter ? map_interpreter(&elf) : (struct image){.entry = program.entry};
    for (char **setting = invocation->environment; *setting; setting++)
        random_note_setting(*setting);

    program_entry = program.entry;
    struct thread *thread = threads_create_first(has_interpreter);
    build_stack(thread, invocation, &program, interpreter.bias, protection);
    thread->flags = 0x202;
    signals_go_on(thread, transfers_start(thread, interpreter.entry), 0);
    return thread;
}
