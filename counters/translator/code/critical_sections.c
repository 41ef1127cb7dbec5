#include "counters/translator/code/critical_sections.h"

#include <linux/rseq.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/code/patterns.h"
#include "counters/translator/code/regions.h"

enum {
    /* From the instruction that loads a descriptor's address to the section's start, and on to its
     * end. */
    LONGEST_SET_UP = 64,
    LONGEST_SECTION = 4096,
};

static struct table sections;
static const struct critical_section *newest_learnt;
static struct mutex turn;
static bool ignores_constants;

/* Other code may be mapped at the same address later. */
static const struct module *find_module(uint64_t address)
{
    const struct mapping *mapping = mappings_find(address);
    return mapping ? mapping->module : NULL;
}

static bool holds(const struct critical_section *section, uint64_t address)
{
    return section && address >= section->link.key && address < section->end;
}

static bool is_current(const struct critical_section *section)
{
    const uint64_t start = section->link.key, size = section->end - start;
    return mappings_measure_code(start) >= size &&
           !memcmp((const void *)start, section->bytes, size);
}

const struct critical_section *critical_sections_find(const struct critical_section *current,
                                                      uint64_t address)
{
    if (holds(current, address) && is_current(current))
        return current;
    const struct critical_section *section =
        sections.count ? table_find(&sections, find_module(address), address) : NULL;
    return section && is_current(section) ? section : NULL;
}

static bool read_descriptor(struct rseq_cs *descriptor, uint64_t address)
{
    return guest_read(descriptor, address, sizeof *descriptor) && !descriptor->version &&
           descriptor->post_commit_offset - 1 < LONGEST_SECTION;
}

/* NULL if the section is known, or is not code. */
static struct critical_section *add_section(const struct rseq_cs *descriptor)
{
    const uint64_t start = descriptor->start_ip, size = descriptor->post_commit_offset;
    const struct critical_section *known = critical_sections_find(NULL, start);
    if ((known && known->end == start + size && known->abort == descriptor->abort_ip) ||
        mappings_measure_code(start) < size || !mappings_measure_code(descriptor->abort_ip))
        return NULL;
    struct critical_section *section = memory_take(sizeof *section + size);
    section->end = start + size;
    section->abort = descriptor->abort_ip;
    memcpy(section->bytes, (const void *)start, size);
    for (uint64_t at = start; at < section->end && patterns_decode(&section->commit, at);)
        at += section->commit.length;
    table_put(&sections, &section->link, find_module(start), start);
    return section;
}

void critical_sections_note(uint64_t operand, uint64_t after)
{
    struct rseq_cs found;
    const struct mapping *mapping =
        !operand || operand % sizeof found || ignores_constants ? NULL : mappings_find(operand);
    if (mapping && mapping->protection && !mapping->is_shared && find_module(after) &&
        read_descriptor(&found, operand) && found.start_ip - after <= LONGEST_SET_UP)
        add_section(&found);
}

void critical_sections_ignore_constants(void)
{
    ignores_constants = true;
}

bool critical_sections_learn(uint64_t descriptor)
{
    struct rseq_cs found;
    struct critical_section *section =
        read_descriptor(&found, descriptor) ? add_section(&found) : NULL;
    if (!section)
        return false;
    section->older = newest_learnt;
    newest_learnt = section;
    return regions_retire(section->link.key, section->end);
}

uint64_t critical_sections_read_descriptor(const struct thread *thread)
{
    /* The kernel kills a thread whose area it cannot read. */
    const volatile struct rseq *area = (const volatile struct rseq *)thread->rseq_area;
    return area ? *(const volatile uint64_t *)&area->rseq_cs : 0;
}

void critical_sections_move(struct thread *thread, const struct critical_section *section)
{
    if (section && !thread->section)
        mutex_take(&turn);
    else if (!section && thread->section)
        mutex_release(&turn);
    thread->section = section;
}

static void check_commit(struct thread *thread, const struct critical_section *section)
{
    static long reporter;
    const uint64_t page =
        instruction_find_address(&section->commit, thread->registers, section->end) & -PAGE;
    if (!page || page == thread->committed_page)
        return;
    thread->committed_page = page;
    lock_take();
    const struct mapping *mapping = mappings_find(page); /* or NULL after shmat */
    if ((!mapping || mapping->is_shared) && reporter != kernel_call(SYS_getpid)) {
        reporter = kernel_call(SYS_getpid);
        link_tell(EXACT_INVALID, 0,
                  "wrote to shared memory in a restartable sequence, which under the exact counter "
                  "is not atomic against other processes, and may have computed wrong results");
    }
    lock_release();
}

void critical_sections_cross(struct thread *thread, uint64_t block_end,
                             const struct critical_section *section)
{
    const struct critical_section *left = thread->section;
    if (left && block_end == left->end) {
        critical_sections_move(thread, NULL);
        check_commit(thread, left);
    }
    critical_sections_move(thread, section);
}

uint64_t critical_sections_abort(struct thread *thread, uint64_t address)
{
    const struct critical_section *section = thread->section;
    critical_sections_move(thread, NULL);
    return holds(section, address) ? section->abort : address;
}

uint64_t critical_sections_abort_first_run(uint64_t address)
{
    for (const struct critical_section *section = newest_learnt; section; section = section->older)
        if (holds(section, address) && critical_sections_find(NULL, section->link.key) == section)
            return section->abort;
    return address;
}

void critical_sections_await(struct thread *thread)
{
    critical_sections_move(thread, &(struct critical_section){0});
    critical_sections_move(thread, NULL);
}

void critical_sections_forget_threads(void)
{
    turn = (struct mutex){0};
}
