#include "counters/translator/code/flags.h"

#include <sys/mman.h>

#include "counters/translator/code/patterns.h"

/* Past any of these bounds, the flags are kept. */
enum {
    MOST_STEPS_FOR_AN_EDGE = 32,
    MOST_STEPS_FOR_A_CALL = 1024,
    MOST_PATHS = 32,
    MOST_CALLS = 6,
    MOST_INDIRECT = 8,
};

struct path {
    uint64_t address;
    uint8_t live;   /* the flags that may still be those from the start */
    uint8_t intact; /* and those that surely are */
    uint8_t depth;
    uint64_t returns[MOST_CALLS];
};

struct search {
    const struct region *region;
    bool is_edge;
    unsigned steps_left;
    struct flags_need need;
    size_t path_count, indirect_count;
    struct path paths[MOST_PATHS];
    struct {
        uint64_t end;
        uint8_t live;
    } indirect[MOST_INDIRECT];
};

struct loss {
    struct exact_link link; /* the key is the end of an indirect branch */
    uint8_t flags;
};

static struct table losses;

static void add_path(struct search *search, const struct path *from, uint64_t address)
{
    for (const struct path *known = search->paths; known < search->paths + search->path_count;
         known++)
        if (known->address == address && !(from->live & ~known->live) &&
            known->depth == from->depth &&
            !memcmp(known->returns, from->returns, from->depth * sizeof *from->returns))
            return;
    if (search->path_count == MOST_PATHS) {
        search->need.is_kept = true;
        return;
    }
    search->paths[search->path_count] = *from;
    search->paths[search->path_count++].address = address;
}

bool flags_is_through_got(const struct instruction *branch, uint64_t end)
{
    if (!branch->is_relative || branch->kind == INSTRUCTION_INDIRECT_JUMP)
        return branch->is_relative;
    const struct mapping *mapping = mappings_find(end + (uint64_t)(int64_t)branch->operand);
    return mapping && !(mapping->protection & PROT_WRITE);
}

static void reach_indirect(struct search *search, const struct path *path,
                           const struct instruction *branch)
{
    if ((search->is_edge && !flags_is_through_got(branch, path->address)) ||
        search->indirect_count == MOST_INDIRECT) {

        search->need.is_kept = true;
        return;
    }
    search->indirect[search->indirect_count].end = path->address;
    search->indirect[search->indirect_count++].live = path->live;
}

static void apply(struct search *search, struct path *path, const struct instruction *instruction)
{
    const struct flag_effect effect = effects_find_flags(instruction);
    const bool only_saves =
        !instruction->map && (instruction->opcode == 0x9C || instruction->opcode == 0x9F);
    search->need.is_kept |= (effect.read & path->live) != 0;
    search->need.read |= only_saves ? 0 : effect.read & path->intact;
    /* Compilers put rep cmps after calls, and never with a count of 0. */
    const bool sets = !search->is_edge && instruction->kind == INSTRUCTION_REPEAT;
    path->live &= (uint8_t) ~(sets ? effect.may_set : effect.set);
    path->intact &= (uint8_t)~effect.may_set;
}

/* The path stands after the instruction. False if it ends there. */
static bool advance(struct search *search, struct path *path, const struct instruction *instruction)
{
    const uint64_t target = path->address + (uint64_t)(int64_t)instruction->operand;
    switch (instruction->kind) {
    case INSTRUCTION_CALL:
        if (path->depth == MOST_CALLS) {
            search->need.is_kept = true;
            return false;
        }
        if (target != path->address) /* or it only fetches its address */
            path->returns[path->depth++] = path->address;
        path->address = target;
        return true;
    case INSTRUCTION_RETURN:
        if (!path->depth) {
            search->need.is_kept |= search->region->keeps_flags;
            return false;
        }
        path->address = path->returns[--path->depth];
        return true;
    case INSTRUCTION_BRANCH:
    case INSTRUCTION_LOOP:
        add_path(search, path, target);
        return true;
    case INSTRUCTION_JUMP:
        add_path(search, path, target);
        return false;
    case INSTRUCTION_INDIRECT_CALL:
    case INSTRUCTION_INDIRECT_JUMP:
        reach_indirect(search, path, instruction);
        return false;
    case INSTRUCTION_TRAP:
    case INSTRUCTION_INVALID:
    case INSTRUCTION_UNSUPPORTED:
        return false;
    default:
        return true;
    }
}

static void follow(struct search *search, struct path path)
{
    struct instruction instruction;
    do {
        if (!search->steps_left) {
            search->need.is_kept = true;
            return;
        }
        search->steps_left--;
        if (!patterns_decode(&instruction, path.address)) {
            search->need.is_kept |= search->is_edge; /* there may be code later */
            return;
        }
        apply(search, &path, &instruction);
        path.address += instruction.length;
    } while (path.live && advance(search, &path, &instruction));
}

static void note_loss(uint64_t end, uint8_t flags)
{
    struct loss *loss = table_find(&losses, NULL, end);
    if (!loss) {
        loss = memory_take(sizeof *loss);
        table_put(&losses, &loss->link, NULL, end);
    }
    loss->flags |= flags;
}

struct flags_need flags_find_need(const struct region *region, uint64_t address,
                                  enum crossing crossing)
{
    const struct mapping *mapping = mappings_find(address);
    struct search search;
    search.region = region;
    search.is_edge = crossing == CROSSING_EDGE;
    search.steps_left = search.is_edge ? MOST_STEPS_FOR_AN_EDGE : MOST_STEPS_FOR_A_CALL;
    search.need = (struct flags_need){0};
    search.path_count = search.indirect_count = 0;
    if (search.is_edge && mapping && mapping_is_volatile(mapping))
        return (struct flags_need){.is_kept = true};
    follow(&search, (struct path){address, FLAGS_ALL, FLAGS_ALL, .depth = 0});
    for (size_t i = 0; i < search.path_count; i++)
        follow(&search, search.paths[i]);
    for (size_t i = 0; !search.need.is_kept && i < search.indirect_count; i++)
        note_loss(search.indirect[i].end, search.indirect[i].live);
    return search.need;
}

unsigned flags_find_lost(const struct block *block)
{
    const bool is_indirect = block->extra || block->last_kind == INSTRUCTION_INDIRECT_CALL ||
                             block->last_kind == INSTRUCTION_INDIRECT_JUMP;
    if (!block->saves_flags)
        return is_indirect ? FLAGS_ALL : 0;
    const struct loss *loss = table_find(&losses, NULL, block_address(block) + block->size);
    return loss ? loss->flags : 0;
}

void flags_check(const struct thread *thread, const struct entry *entry)
{
    static long reporter;
    if (!(thread->lost_flags & entry->flags_read) || reporter == kernel_call(SYS_getpid))
        return;
    reporter = kernel_call(SYS_getpid);
    char reason[256];
    text_append(text_append_number(text_append(reason, "read arithmetic flags at 0x"),
                                   entry->link.key & INT64_MAX, 16),
                " that the exact counter had not kept through an indirect branch, and may have "
                "computed wrong results");
    link_tell(EXACT_INVALID, 0, reason);
}
