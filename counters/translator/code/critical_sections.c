#include "counters/translator/code/critical_sections.h"

#include <linux/rseq.h>

#include "counters/translator/base/guest.h"

enum {
    /* From the instruction that loads a descriptor's address to the section's start, and on to its
     * end. */
    LONGEST_SET_UP = 64,
    LONGEST_SECTION = 4096,
};

static struct table sections;
static struct mutex turn;

/* Other code may be mapped at the same address later. */
static const struct module *find_module(uint64_t address)
{
    const struct mapping *mapping = mappings_find(address);
    return mapping ? mapping->module : NULL;
}

void critical_sections_note(uint64_t operand, uint64_t after)
{
    struct rseq_cs found;
    const struct mapping *mapping =
        !operand || operand % sizeof found ? NULL : mappings_find(operand);
    if (!mapping || !mapping->protection || mapping->is_shared || !find_module(after) ||
        !guest_read(&found, operand, sizeof found) || found.version ||
        found.start_ip - after > LONGEST_SET_UP ||
        found.post_commit_offset - 1 >= LONGEST_SECTION || !find_module(found.abort_ip))
        return;
    struct critical_section *section = memory_take(sizeof *section);
    section->end = found.start_ip + found.post_commit_offset;
    section->abort = found.abort_ip;
    table_put(&sections, &section->link, find_module(after), found.start_ip);
}

static bool holds(const struct critical_section *section, uint64_t address)
{
    return section && address >= section->link.key && address < section->end;
}

const struct critical_section *critical_sections_find(const struct critical_section *current,
                                                      uint64_t address)
{
    if (holds(current, address))
        return current;
    return sections.count ? table_find(&sections, find_module(address), address) : NULL;
}

void critical_sections_move(struct thread *thread, const struct critical_section *section)
{
    if (section && !thread->section)
        mutex_take(&turn);
    else if (!section && thread->section)
        mutex_release(&turn);
    thread->section = section;
}

uint64_t critical_sections_abort(struct thread *thread, uint64_t address)
{
    const struct critical_section *section = thread->section;
    critical_sections_move(thread, NULL);
    return holds(section, address) ? section->abort : address;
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
