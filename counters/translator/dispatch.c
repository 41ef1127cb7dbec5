/* The dispatcher: all that translated code cannot do by itself comes here, through stub_exit. */
#include "counters/translator/base/guest.h"
#include "counters/translator/code/critical_sections.h"
#include "counters/translator/code/flags.h"
#include "counters/translator/code/patterns.h"
#include "counters/translator/code/stubs.h"
#include "counters/translator/counting/scopes.h"
#include "counters/translator/counting/transfers.h"
#include "counters/translator/pins/clocks.h"
#include "counters/translator/pins/joins.h"
#include "counters/translator/pins/random.h"
#include "counters/translator/system/perf_events.h"
#include "counters/translator/system/signals.h"
#include "counters/translator/system/system_calls.h"
#include "counters/translator/x86/processor.h"

enum {
    ARITHMETIC_FLAGS = 0x8D5,
    CARRY_FLAG = 1,
};

static uint64_t find_last_address(const struct block *block)
{
    return block_address(block) + block->size - block->steps[block->count - 1].length;
}

/* Leaves the thread before the block's last instruction, for a signal. */
static void step_back(struct thread *thread, const struct block *block)
{
    frames_stop(thread, block, block->count - 1U);
    thread->target = find_last_address(block);
}

static void report_unsupported(uint64_t address)
{
    struct instruction instruction = {0};
    char reason[320];
    char *end =
        text_append(reason, "got SIGILL for an instruction that the exact counter cannot follow (");
    patterns_decode(&instruction, address);
    for (unsigned i = 0; i < instruction.length; i++) {
        end = text_append(end, instruction.bytes[i] < 16 ? "0" : "");
        end = text_append(text_append_number(end, instruction.bytes[i], 16), " ");
    }
    text_append(text_append_number(text_append(end, "at 0x"), address, 16),
                "): it uses %gs, a far branch, a transaction or APX");
    link_tell(EXACT_INVALID, 0, reason);
}

static void set_pair(struct thread *thread, uint64_t value)
{
    thread->registers[RAX] = (uint32_t)value;
    thread->registers[RDX] = value >> 32;
}

static void draw_into_register(struct thread *thread, uint64_t address)
{
    struct instruction instruction = {0};
    patterns_decode(&instruction, address);
    const int number = instruction_find_rm_register(&instruction);
    const uint64_t value = random_draw(thread), old = thread->registers[number];
    thread->registers[number] = instruction.rex & REX_W ? value
                                : instruction.is_short  ? (old & ~0xFFFFULL) | (uint16_t)value
                                                        : (uint32_t)value;
    thread->flags = (thread->flags & ~(uint64_t)ARITHMETIC_FLAGS) | CARRY_FLAG;
}

/* False if the thread is left for a signal. */
static bool emulate(struct thread *thread, const struct block *block)
{
    uint64_t *registers = thread->registers, value;
    const uint64_t address = find_last_address(block);
    switch (block->last_kind) {
    case INSTRUCTION_CPUID: {
        const struct cpuid answer =
            processor_identify((uint32_t)registers[RAX], (uint32_t)registers[RCX]);
        registers[RAX] = answer.eax;
        registers[RBX] = answer.ebx;
        registers[RCX] = answer.ecx;
        registers[RDX] = answer.edx;
        return true;
    }
    case INSTRUCTION_XGETBV:
        set_pair(thread, processor_read_control((uint32_t)registers[RCX]));
        return true;
    case INSTRUCTION_RDRAND:
        draw_into_register(thread, address);
        return true;
    case INSTRUCTION_REQUEST:
        scopes_answer_request(thread);
        return true;
    case INSTRUCTION_RDPMC:
        if (perf_events_read_counter(thread, (uint32_t)registers[RCX], &value) ||
            guest_read_counter((uint32_t)registers[RCX], &value)) {
            set_pair(thread, value);
            return true;
        }
        step_back(thread, block);
        signals_raise(thread, SIGSEGV, SI_KERNEL, 0);
        return false;
    default:
        if (block->last_kind == INSTRUCTION_UNSUPPORTED)
            report_unsupported(address);
        step_back(thread, block);
        signals_raise(thread, SIGILL, ILL_ILLOPN, address);
        return false;
    }
}

/* Runs the last instruction of an exit's block. The common system call takes no lock. */
static void run_instruction(struct thread *thread, const struct exit *exit)
{
    const struct block *block = exit->block;
    const uint64_t end = block_address(block) + block->size;
    const unsigned kind = block->last_kind;
    bool has_run = true;
    frames_stand_at(thread, block);
    if (kind == INSTRUCTION_SYSTEM_CALL) {
        const long result = system_calls_make(thread);
        if ((has_run = result != KERNEL_RESTART)) {
            thread->registers[RAX] = (uint64_t)result;
            thread->registers[RCX] = end;
            thread->registers[R11] = thread->flags;
        }
        if (has_run && !frame_region(thread->shared.top)->is_retired) {
            signals_go_on(thread, exit->code, exit->held);
            return;
        }
    } else if (kind == INSTRUCTION_RDTSC || kind == INSTRUCTION_RDTSCP) {
        set_pair(thread, clocks_read_ticks(thread));
        thread->registers[RCX] = kind == INSTRUCTION_RDTSCP ? 0 : thread->registers[RCX];
        signals_go_on(thread, exit->code, exit->held);
        return;
    }

    lock_take();
    if (!has_run) {
        step_back(thread, block);
        signals_go_on(thread, NULL, 0);
    } else if (kind == INSTRUCTION_SYSTEM_CALL || kind == INSTRUCTION_RETURN) {
        frames_stop_here(thread);
        signals_go_on(thread,
                      kind == INSTRUCTION_RETURN ? transfers_return(thread, exit->target)
                                                 : transfers_resume(thread, end),
                      0);
    } else {
        signals_go_on(thread, emulate(thread, block) ? exit->code : NULL, exit->held);
    }
    lock_release();
}

/* Translates what a jump leads to. */
static void follow_jump(struct thread *thread, struct exit *exit)
{
    struct region *region = frame_region(thread->shared.top);
    if (!blocks_is_linked(exit, thread->flags)) {
        const uint64_t target = blocks_find_target(exit, thread->flags);
        const bool can_run = patterns_can_run(target);
        const bool is_tail_call = can_run && transfers_is_tail_call(thread, exit, target);
        if (!can_run || !region_has_room(region)) {
            frames_stop(thread, exit->block, exit->block->count);
            if (can_run)
                region_retire(region);
            const uint64_t next = thread->target = thread->section
                                                       ? critical_sections_abort(thread, target)
                                                       : critical_sections_abort_first_run(target);
            thread->site = 0;
            signals_go_on(
                thread, is_tail_call ? transfers_tail_call(thread) : transfers_resume(thread, next),
                0);
            return;
        }
        blocks_link(region, exit, thread->flags, is_tail_call);
    }
    signals_go_on(thread, exit->code, exit->held);
}

static const uint8_t *transfer(struct thread *thread)
{
    switch (thread->exit) {
    case EXIT_CALL:
        return transfers_call(thread);
    case EXIT_TAIL_CALL:
        return transfers_tail_call(thread);
    case EXIT_JUMP:
        return transfers_jump(thread);
    case EXIT_RETURN:
        thread->lost_flags = FLAGS_ALL;
        return transfers_return(thread, 0);
    case EXIT_SIGNAL:
        return signals_enter_handler(thread);
    default:
        return transfers_continue(thread, thread->target, thread->interruption.address);
    }
}

static void learn_section(struct thread *thread, const struct exit *exit)
{
    const uint64_t descriptor = thread->section ? 0 : critical_sections_read_descriptor(thread);
    /* The common system call takes no lock. */
    const bool is_instruction = exit && exit->kind == EXIT_TO_INSTRUCTION;
    if (!descriptor || (is_instruction && descriptor == thread->rseq_descriptor))
        return;
    thread->rseq_descriptor = descriptor;
    lock_take();
    if (critical_sections_learn(descriptor))
        frames_now(thread); /* so that no return goes on in a retired region */
    lock_release();
}

void dispatch(struct thread *thread)
{
    struct exit *exit = thread->exit >= EXIT_FIRST_RECORD ? exits_find(thread->exit) : NULL;
    thread->flags &= ~(uint64_t)TRAP_FLAG;
    thread->lost_flags = 0;
    if (exit && exit->held & HELD_R10)
        thread->registers[R10] = thread->live[0];
    if (exit && exit->held & HELD_R11)
        thread->registers[R11] = thread->live[1];
    if (exit && exit->kind == EXIT_TO_SECTION) {
        critical_sections_cross(thread, block_address(exit->block) + exit->block->size,
                                (const struct critical_section *)exit->target);
        signals_go_on(thread, exit->code, exit->held);
        return;
    }
    learn_section(thread, exit);
    if (exit && exit->kind == EXIT_TO_INSTRUCTION) {
        run_instruction(thread, exit);
        return;
    }
    lock_take();
    if (exit)
        follow_jump(thread, exit);
    else
        signals_go_on(thread, transfer(thread), 0);
    const struct region *region = frame_region(thread->shared.top);
    lock_release();
    if (!exit && region && region->extent.flags & EXACT_FUNCTION_POLLS_JOIN)
        joins_release_all();
}
