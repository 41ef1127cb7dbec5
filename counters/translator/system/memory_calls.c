#include "counters/translator/system/memory_calls.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "counters/translator/counting/scopes.h"
#include "counters/translator/pins/random.h"

bool is_mapping_interpreter;

static uint64_t first_break, current_break;

/* A call that unmaps memory may wait until another thread has read a userfaultfd's event. That
 * thread needs the lock, and may map the range again before the call returns. */
struct unmapping {
    uint64_t start, end;
    bool is_forgotten;
    struct unmapping *next;
};

static bool may_wait;
static struct unmapping *unmappings; /* whose calls are in the kernel */

static bool is_in_zone(uint64_t address, uint64_t size)
{
    return address < ZONE_END && address + size > ZONE;
}

void memory_calls_retire(uint64_t start, uint64_t end)
{
    /* The thread's callers may be among the retired, and must not go on in their old code.
     * frames_now() sends the return of each frame to the dispatcher. */
    if (regions_retire(start, end))
        frames_now(thread_current());
}

static void forget_range(uint64_t start, uint64_t end)
{
    for (const struct mapping *mapping = mappings_find_next(start); mapping && mapping->start < end;
         mapping = mappings_find_next(mapping->end)) {
        if (mapping->had_code) {
            memory_calls_retire(start, end);
            scopes_forget_code(start, end);
            break;
        }
    }
    mappings_remove(start, end);
}

static void finish_unmapping(struct unmapping *unmapping)
{
    if (!unmapping->is_forgotten)
        forget_range(unmapping->start, unmapping->end);
    unmapping->is_forgotten = true;
}

/* Before a range is recorded anew. */
static void forget(uint64_t start, uint64_t end)
{
    for (struct unmapping *other = unmappings; other; other = other->next)
        if (other->start < end && other->end > start)
            finish_unmapping(other);
    forget_range(start, end);
}

static long forward_unmapping(const struct system_call *call, struct unmapping *unmapping)
{
    /* A child of vfork may be killed, and would leave its member in the list. */
    if (!may_wait || thread_current()->process->is_vforked)
        return kernel_forward_now(call);
    unmapping->next = unmappings;
    unmappings = unmapping;
    lock_release();
    const long result = kernel_forward_now(call);
    lock_take();
    struct unmapping **place = &unmappings;
    while (*place != unmapping)
        place = &(*place)->next;
    *place = unmapping->next;
    return result;
}

void memory_calls_expect_waits(void)
{
    may_wait = true;
}

void memory_calls_forget_threads(void)
{
    unmappings = NULL;
}

/* The translator has to read what it runs. */
static int add_reading(int protection)
{
    return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

static long forward_map(uint64_t address, uint64_t size, int protection, int flags, int file,
                        uint64_t offset)
{
    const struct system_call call = {
        SYS_mmap, {address, size, (uint32_t)protection, (uint32_t)flags, (uint64_t)file, offset}};
    return flags & MAP_FIXED ? forward_unmapping(&call, &(struct unmapping){0})
                             : kernel_forward_now(&call);
}

static long place(uint64_t hint, uint64_t size, int protection, int flags, int file,
                  uint64_t offset)
{
    if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))
        return is_in_zone(hint, size) ? -ENOMEM
                                      : forward_map(hint, size, protection, flags, file, offset);
    hint &= -PAGE;
    const uint64_t pages = round_up(size, PAGE);
    const bool is_placed = !(flags & (MAP_HUGETLB | MAP_32BIT)) && pages && pages < ZONE;
    /* Like the kernel, this aligns what huge pages may back. */
    const uint64_t choices[] = {
        is_in_zone(hint, size) ? 0 : hint,
        is_placed ? mappings_find_room(pages, pages % HUGE_PAGE ? PAGE : HUGE_PAGE) : 0};
    for (size_t i = 0; is_placed && i < COUNT_OF(choices); i++) {
        const long result = choices[i] ? forward_map(choices[i], size, protection,
                                                     flags | MAP_FIXED_NOREPLACE, file, offset)
                                       : -EEXIST;
        if (!kernel_has_failed(result))
            return result;
    }
    return forward_map(is_placed ? 0 : choices[0], size, protection, flags, file, offset);
}

long memory_calls_map(uint64_t address, uint64_t size, int protection, int flags, int file,
                      uint64_t offset)
{
    const long result = place(address, size, add_reading(protection), flags, file, offset);
    if (kernel_has_failed(result))
        return result;
    struct mapping mapping = {
        .start = (uint64_t)result,
        .end = (uint64_t)result + round_up(size, PAGE),
        .protection = protection,
        .is_shared = flags & MAP_SHARED,
    };
    forget(mapping.start, mapping.end);
    if (protection & PROT_EXEC && !(flags & MAP_ANONYMOUS)) {
        const struct module *module = mappings_read_module(file, offset, is_mapping_interpreter);
        random_note_module(module, mapping.start);
        /* A JIT may map one file twice, to write through one and run the other. */
        if (module->facts.number != EXACT_ANONYMOUS || !mapping.is_shared) {
            mapping.module = module;
            mapping.bias = mapping.start - offset;
        }
    }
    mappings_add(mapping);
    return result;
}

long memory_calls_unmap(uint64_t address, uint64_t size)
{
    struct unmapping unmapping = {.start = address, .end = address + round_up(size, PAGE)};
    const long result =
        is_in_zone(address, size)
            ? -EINVAL
            : forward_unmapping(&(struct system_call){SYS_munmap, {address, size}}, &unmapping);
    if (!result)
        finish_unmapping(&unmapping);
    return result;
}

/* Volatile code checks itself, so a JIT that makes it writable in turn costs no translation. */
static bool spoils_translations(const struct mapping *mapping, int protection)
{
    if (!mapping->had_code || protection == mapping->protection)
        return false;
    if (!mapping_is_volatile(mapping))
        return protection & PROT_WRITE || !(protection & PROT_EXEC);
    return !(protection & (PROT_WRITE | PROT_EXEC)) ||
           (protection & PROT_WRITE && protection & PROT_EXEC &&
            !mapping_can_rewrite_itself(mapping));
}

long memory_calls_protect(const struct system_call *call)
{
    struct system_call changed = *call;
    const int protection = (int)call->arguments[2] & (PROT_READ | PROT_WRITE | PROT_EXEC);
    uint64_t start = call->arguments[0];
    const uint64_t end = start + round_up(call->arguments[1], PAGE);
    changed.arguments[2] |= (uint32_t)add_reading(protection);
    const long result = is_in_zone(start, end - start) ? -ENOMEM : kernel_forward_now(&changed);
    if (result)
        return result;
    const struct mapping *mapping = mappings_find_next(start);
    if (mapping && call->arguments[2] & PROT_GROWSDOWN)
        start = mapping->start;
    for (; mapping && mapping->start < end; mapping = mappings_find_next(mapping->end))
        if (spoils_translations(mapping, protection))
            memory_calls_retire(GREATER(start, mapping->start), LESSER(end, mapping->end));
    mappings_protect(start, end, protection);
    return 0;
}

static long forward_remap(const uint64_t *arguments, uint64_t flags, uint64_t to)
{
    return kernel_forward_now(
        &(struct system_call){SYS_mremap, {arguments[0], arguments[1], arguments[2], flags, to}});
}

static long place_again(const uint64_t *arguments, struct unmapping *source)
{
    const uint64_t flags = (uint32_t)arguments[3], size = round_up(arguments[2], PAGE);
    if (flags & MREMAP_FIXED && is_in_zone(arguments[4], size))
        return -EINVAL;
    const bool may_stay = !is_in_zone(arguments[0], size);
    /* Without the lock, another thread could take the place that is chosen below. */
    if (may_wait && (may_stay || flags))
        return forward_unmapping(
            &(struct system_call){SYS_mremap,
                                  {arguments[0], arguments[1], arguments[2], flags, arguments[4]}},
            source);
    if (flags != MREMAP_MAYMOVE || !arguments[1])
        return may_stay || flags ? forward_remap(arguments, flags, arguments[4]) : -ENOMEM;
    long result = may_stay ? forward_remap(arguments, 0, 0) : -ENOMEM;
    if (result != -ENOMEM)
        return result;
    /* A reservation makes sure that nothing unknown is in the way. */
    const long room = place(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!kernel_has_failed(room)) {
        kernel_call(SYS_munmap, room, size);
        result = forward_remap(arguments, MREMAP_MAYMOVE | MREMAP_FIXED, (uint64_t)room);
    }
    return kernel_has_failed(result) ? forward_remap(arguments, flags, 0) : result;
}

long memory_calls_remap(const uint64_t *arguments)
{
    const uint64_t from = arguments[0];
    const struct mapping *known = mappings_find(from);
    struct mapping mapping =
        known ? *known : (struct mapping){.protection = PROT_READ | PROT_WRITE};
    struct unmapping source = {.start = from, .end = from + round_up(arguments[1], PAGE)};
    const long result = is_in_zone(from, arguments[1]) ? -EFAULT : place_again(arguments, &source);
    if (kernel_has_failed(result))
        return result;
    mapping.start = (uint64_t)result;
    mapping.end = mapping.start + round_up(arguments[2], PAGE);
    mapping.bias += mapping.module ? mapping.start - from : 0;
    if (!(arguments[3] & MREMAP_DONTUNMAP))
        finish_unmapping(&source);
    forget(mapping.start, mapping.end);
    mappings_add(mapping);
    return result;
}

long memory_calls_attach_code(const struct system_call *call)
{
    struct shmid_ds segment;
    const long result = kernel_forward_now(call);
    if (kernel_has_failed(result) ||
        kernel_call(SYS_shmctl, call->arguments[0], IPC_STAT, &segment))
        return result;
    const uint64_t start = (uint64_t)result, end = start + round_up(segment.shm_segsz, PAGE);
    forget(start, end);
    mappings_add((struct mapping){start, end, PROT_READ | PROT_EXEC, .is_shared = true});
    return result;
}

void memory_calls_init_break(uint64_t address)
{
    first_break = current_break = address;
}

long memory_calls_move_break(uint64_t address)
{
    const uint64_t old_end = round_up(current_break, PAGE), end = round_up(address, PAGE);
    long result = address < first_break || address >= GUEST_STACK_TOP ? -ENOMEM : 0;
    if (!result && end > old_end)
        result = memory_calls_map(old_end, end - old_end, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    else if (!result && end < old_end)
        result = memory_calls_unmap(end, old_end - end);
    if (!kernel_has_failed(result))
        current_break = address;
    return (long)current_break;
}
