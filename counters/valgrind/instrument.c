/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A block loads the count once, and stores it with the instructions so far added before each way
 * out. The aim is the number of steps that a debugger would take. */
#include "counters/valgrind/instrument.h"

#include <pub_tool_options.h>

#include "counters/valgrind/clocks.h"
#include "counters/valgrind/core.h"
#include "counters/valgrind/joins.h"
#include "counters/valgrind/macro_calls.h"
#include "counters/valgrind/options.h"
#include "counters/valgrind/random.h"
#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/startup.h"
#include "counters/valgrind/threads.h"

/* The functions that -f selects. The tool asks mmrec about each mapped file when its code first
 * runs, which covers dlopen and exec. */

struct selected_mapping {
    struct selected_mapping *next;
    Addr start;
    Addr last;
    ULong offset; /* of start, in the file */
    ULong count;
    struct exact_function *functions;
};

static struct selected_mapping *mappings;

static const struct selected_mapping *add_mapping(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);
    const char *path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
    if (!path)
        return NULL;
    struct selected_mapping *mapping = VG_(malloc)("exact.mapping", sizeof *mapping);
    *mapping = (struct selected_mapping){.next = mappings,
                                         .start = segment->start,
                                         .last = segment->end,
                                         .offset = (ULong)segment->offset};
    /* What the dynamic linker does depends on the environment, and its names shadow libc's. */
    if (!startup_is_dynamic_linker(segment))
        mapping->functions = record_ring_select(path, &mapping->count);
    return mappings = mapping;
}

/* The label of the selected function that begins at an address, or 0. */
static UInt find_selected_function(Addr address)
{
    const struct selected_mapping *mapping = mappings;
    while (mapping && (address < mapping->start || address > mapping->last))
        mapping = mapping->next;
    if (!mapping && !(mapping = add_mapping(address)))
        return 0;

    ULong offset = address - mapping->start + mapping->offset;
    for (ULong low = 0, high = mapping->count; low < high;) {
        ULong middle = low + (high - low) / 2;
        if (mapping->functions[middle].offset == offset)
            return (UInt)mapping->functions[middle].label;
        if (mapping->functions[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

void instrument_forget_code(Addr start, SizeT length)
{
    for (struct selected_mapping **link = &mappings; *link;) {
        struct selected_mapping *mapping = *link;
        if (mapping->last < start || mapping->start >= start + length) {
            link = &mapping->next;
            continue;
        }
        *link = mapping->next;
        VG_(free)(mapping->functions);
        VG_(free)(mapping);
    }
}

/* Pinned lookups: the first call through a PLT entry counts as any later one does. Lazy binding
 * is recognised by the code that the x86-64 psABI gives for it:
 *
 *     entry:  jmp *slot            the slot first leads to the next line
 *             [endbr64]  push $index  jmp header
 *     header: push GOT+8  jmp *GOT+16     to the dynamic linker, which ends with jmp *%r11
 *
 * mold's slots lead straight to a header that starts with endbr64 and push %r11. */

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND "\xf2"

/* Moves past an instruction that starts with `code`, and past its operand. */
static bool take(Addr *at, const char *code, SizeT operand_size)
{
    SizeT size = VG_(strlen)(code);
    bool matches =
        guest_can_read(*at, size + operand_size) && VG_(memcmp)((const void *)*at, code, size) == 0;
    *at += matches ? size + operand_size : 0;
    return matches;
}

/* What the relative operand that ends at an address refers to. */
static Addr target_before(Addr end)
{
    Int distance;
    VG_(memcpy)(&distance, (const char *)end - sizeof distance, sizeof distance);
    return end + (Addr)distance;
}

/* Whether an address is where an unbound PLT entry jumps to. */
static bool lookup_starts_at(Addr address)
{
    take(&address, ENDBR64, 0);
    if (take(&address, "\x68", 4)) {
        take(&address, BND, 0);
        if (!take(&address, "\xe9", 4))
            return false;
        address = target_before(address);
    } else if (!take(&address, "\x41\x53", 0)) {
        return false;
    }
    if (!take(&address, "\xff\x35", 4))
        return false;
    Addr pushed = target_before(address);
    take(&address, BND, 0);
    return take(&address, "\xff\x25", 4) && target_before(address) == pushed + sizeof(Addr);
}

/* Whether an address has the dynamic linker's jump to the function that it has found. */
static bool lookup_ends_at(Addr address)
{
    Addr at = address + (*(const char *)address == *BND);
    return *(const char *)at == '\x41' && take(&at, "\x41\xff\xe3", 0) &&
           startup_is_dynamic_linker(VG_(am_find_nsegment)(address));
}

/* Counting */

/* Valgrind takes the five instructions of a client request as one. */
enum {
    REQUEST_INSTRUCTIONS = 5,
    LONGEST_INSTRUCTION = 15,
};

struct block_counting {
    IRSB *block;
    IRExpr *base; /* the count when the block began */
    ULong begun;  /* instructions since then, the current one included */
    ULong stored; /* how many of them the count in memory has */
    Addr address; /* of the current instruction */
    Int repeats;  /* the width of rcx in bits, if it is a string instruction with a rep prefix */
    bool is_x87;
    bool may_retry; /* it is atomic, and Valgrind runs it again if another process interferes */
};

static bool expects_faults;

void instrument_init(void)
{
    /* Chasing runs both arms of short branches, which would count both. */
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtMemAccess;
    VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

void instrument_expect_faults(void)
{
    if (expects_faults)
        return;
    expects_faults = true;
    VG_(clo_px_file_backed) = VexRegUpdAllregsAtMemAccess;
    VG_(discard_translations)(VKI_PAGE_SIZE, (ULong)1 << 47, "exact.faults");
}

static IRExpr *number(ULong value)
{
    return IRExpr_Const(IRConst_U64(value));
}

static IRExpr *compute(IRSB *block, IRExpr *expression)
{
    IRTemp result = newIRTemp(block->tyenv, typeOfIRExpr(block->tyenv, expression));
    addStmtToIRSB(block, IRStmt_WrTmp(result, expression));
    return IRExpr_RdTmp(result);
}

static IRExpr *get(IRSB *block, Int offset)
{
    return compute(block, IRExpr_Get(offset, Ity_I64));
}

static IRExpr *load(IRSB *block, IRExpr *address)
{
    return compute(block, IRExpr_Load(Iend_LE, Ity_I64, address));
}

#define CALL(block, function, arguments) add_call(block, #function, (void *)(function), arguments)

static IRDirty *add_call(IRSB *block, const char *name, void *function, IRExpr **arguments)
{
    IRDirty *call = unsafeIRDirty_0_N(0, name, function, arguments);
    addStmtToIRSB(block, IRStmt_Dirty(call));
    return call;
}

static void store_sum(IRSB *block, IRExpr *base, ULong count)
{
    IRExpr *sum = compute(block, IRExpr_Binop(Iop_Add64, base, number(count)));
    addStmtToIRSB(block, IRStmt_Store(Iend_LE, number((Addr)&running.instructions), sum));
}

static void store_count(struct block_counting *counting, ULong count)
{
    if (count != counting->stored)
        store_sum(counting->block, counting->base, count);
    counting->stored = count;
}

/* Valgrind runs a rep instruction once more to find rcx at 0, so the round before is left out. */
static IRExpr *base_for_next_round(const struct block_counting *counting)
{
    IRSB *block = counting->block;
    IRExpr *left = compute(block, IRExpr_Binop(Iop_And64, get(block, REGISTER(RCX)),
                                               number(~0ULL >> (64 - counting->repeats))));
    IRExpr *is_last = compute(block, IRExpr_Binop(Iop_CmpEQ64, left, number(0)));
    return compute(block, IRExpr_Binop(Iop_Sub64, counting->base,
                                       compute(block, IRExpr_Unop(Iop_1Uto64, is_last))));
}

static void store_count_for_exit(struct block_counting *counting, IRJumpKind kind,
                                 const IRConst *target)
{
    bool is_same_instruction = target && target->Ico.U64 == counting->address;
    bool is_fault =
        kind == Ijk_NoDecode || (is_same_instruction && kind != Ijk_Boring && kind != Ijk_Call);
    if (is_fault || (is_same_instruction && counting->may_retry)) {
        store_count(counting, counting->begun - 1);
    } else if (is_same_instruction && counting->repeats) {
        store_sum(counting->block, base_for_next_round(counting), counting->begun);
        counting->stored = ~0ULL;
    } else {
        store_count(counting, counting->begun);
    }
}

static Int find_repeat_width(const UChar *code, UInt length)
{
    UChar operation = length ? code[length - 1] : 0;
    if (operation < 0xA4 || operation > 0xAF)
        return 0;
    bool repeats = false, is_narrow = false;
    for (UInt i = 0; i < length - 1; i++) {
        if (code[i] == 0xF2 || code[i] == 0xF3)
            repeats = true;
        else if (code[i] == 0x67)
            is_narrow = true;
        else if (code[i] != 0x66 && (code[i] & 0xF0) != 0x40)
            return 0;
    }
    return !repeats ? 0 : is_narrow ? 32 : 64;
}

static void report_unknown_instruction(Addr address)
{
    char text[32];
    for (Addr at = address; at < address + LONGEST_INSTRUCTION / 2 && guest_can_read(at, 1); at++) {
        VG_(sprintf)(text, "%02x ", *(const UChar *)at);
        record_ring_put_text(text);
    }
    const NSegment *segment = VG_(am_find_nsegment)(address);
    const char *path = segment ? VG_(am_get_filename)(segment) : NULL;
    VG_(sprintf)
    (text, path ? "at offset %#lx of " : "at %#lx",
     path ? address - segment->start + (Addr)segment->offset : address);
    record_ring_put_text(text);
    record_ring_put_text(path ? path : "");
    record_ring_put(EXACT_UNKNOWN_INSTRUCTION, running.thread, 0, running.instructions);
}

static void report_inexact_arithmetic(void)
{
    static bool has_reported;
    if (!has_reported)
        record_ring_put(EXACT_INEXACT_ARITHMETIC, 0, 0, 0);
    has_reported = true;
}

static const UChar *skip_rex(const UChar *code, UInt length)
{
    return code + (length > 2 && (code[0] & 0xF0) == 0x40);
}

/* x87 arithmetic, or a load of 80 bits or of a 64-bit integer. Valgrind rounds each to a double. */
static bool uses_extended_precision(const UChar *code, UInt length)
{
    if (length < 2)
        return false;
    code = skip_rex(code, length);
    bool is_wide_load = (code[1] & 0x38) == 5 << 3 && code[1] < 0xC0;
    return code[0] == 0xD8 || code[0] == 0xDC || code[0] == 0xDE ||
           ((code[0] == 0xDB || code[0] == 0xDF) && is_wide_load);
}

/* Valgrind's arithmetic ignores a rounding mode, and warns of the other modes that it ignores. */
static void watch_floating_point_modes(IRSB *block, const IRStmt *statement)
{
    IRExpr *is_ignored = NULL;
    if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_EmWarn)
        is_ignored = statement->Ist.Exit.guard;
    else if (statement->tag == Ist_Put && statement->Ist.Put.offset == REGISTER(SSEROUND))
        is_ignored = compute(block, IRExpr_Binop(Iop_CmpNE64, statement->Ist.Put.data, number(0)));
    if (is_ignored)
        CALL(block, report_inexact_arithmetic, mkIRExprVec_0())->guard = is_ignored;
}

static void begin_instruction(struct block_counting *counting, Addr address, UInt length)
{
    IRSB *block = counting->block;
    tl_assert(address);
    if (address == counting->address && counting->repeats) { /* Valgrind has unrolled it */
        counting->base = base_for_next_round(counting);
        counting->stored = ~0ULL;
    }
    UInt label = options.selects_functions ? find_selected_function(address) : 0;
    if (label || !length || address == startup_entry())
        store_count(counting, counting->begun);
    if (address == startup_entry())
        CALL(block, threads_reach_entry, mkIRExprVec_0());
    if (label)
        CALL(block, threads_enter_function,
             mkIRExprVec_2(number(label), get(block, REGISTER(RSP))));
    if (!length)
        CALL(block, report_unknown_instruction, mkIRExprVec_1(number(address)));
    if (uses_extended_precision((const UChar *)address, length))
        report_inexact_arithmetic();

    counting->begun += length == VG_CLREQ_SZB ? REQUEST_INSTRUCTIONS : 1;
    counting->address = address;
    counting->repeats = find_repeat_width((const UChar *)address, length);
    counting->may_retry = false;
    counting->is_x87 = length && (*skip_rex((const UChar *)address, length) & 0xF8) == 0xD8;
}

static bool may_fault(const IRStmt *statement)
{
    if (statement->tag != Ist_WrTmp)
        return statement->tag == Ist_Store || statement->tag == Ist_StoreG ||
               statement->tag == Ist_LoadG || statement->tag == Ist_CAS ||
               statement->tag == Ist_Dirty;
    const IRExpr *value = statement->Ist.WrTmp.data;
    return value->tag == Iex_Load ||
           (value->tag == Iex_Binop && value->Iex.Binop.op >= Iop_DivModU64to32 &&
            value->Iex.Binop.op <= Iop_DivModS128to64);
}

/* Returns whether the helper now reads the count. */
static bool pin_helper(IRDirty *call)
{
    static const struct {
        const char *name;
        enum exact_pin pin;
        void *function;
    } helpers[] = {
        {"amd64g_dirtyhelper_RDTSC", EXACT_PIN_CLOCKS, (void *)clocks_read_stamp},
        {"amd64g_dirtyhelper_RDTSCP", EXACT_PIN_CLOCKS, (void *)clocks_read_stamp_and_processor},
        {"amd64g_dirtyhelper_RDRAND", EXACT_PIN_RANDOM, (void *)random_draw_for_processor},
        {"amd64g_dirtyhelper_RDSEED", EXACT_PIN_RANDOM, (void *)random_draw_for_processor},
    };
    for (SizeT i = 0; i < LENGTH_OF(helpers); i++) {
        if (options.pins & helpers[i].pin && VG_(strcmp)(call->cee->name, helpers[i].name) == 0) {
            call->cee = mkIRCallee(0, helpers[i].name, helpers[i].function);
            return helpers[i].pin == EXACT_PIN_CLOCKS;
        }
    }
    return false;
}

static void count_statement(struct block_counting *counting, IRStmt *statement)
{
    if (statement->tag == Ist_IMark)
        begin_instruction(counting, statement->Ist.IMark.addr, statement->Ist.IMark.len);
    else if (statement->tag == Ist_Exit)
        store_count_for_exit(counting, statement->Ist.Exit.jk, statement->Ist.Exit.dst);
    else if ((statement->tag == Ist_Dirty && pin_helper(statement->Ist.Dirty.details)) ||
             (expects_faults && may_fault(statement)))
        store_count(counting, counting->begun - 1);
    /* The x87's modes affect only its own arithmetic. CPython sets one to parse a float. */
    if (!counting->is_x87)
        watch_floating_point_modes(counting->block, statement);
    counting->may_retry |= statement->tag == Ist_CAS;
    addStmtToIRSB(counting->block, statement);
}

/* Makes the block a call of the service and a return. */
static void serve(IRSB *block, service *function)
{
    IRDirty *call =
        CALL(block, function, mkIRExprVec_2(get(block, REGISTER(RDI)), get(block, REGISTER(RSI))));
    call->tmp = newIRTemp(block->tyenv, Ity_I64);
    addStmtToIRSB(block, IRStmt_Put(REGISTER(RAX), IRExpr_RdTmp(call->tmp)));
    addStmtToIRSB(block, IRStmt_Put(REGISTER(RDX), IRExpr_RdTmp(call->tmp)));

    IRExpr *stack = get(block, REGISTER(RSP));
    block->next = load(block, stack);
    block->jumpkind = Ijk_Ret;
    stack = compute(block, IRExpr_Binop(Iop_Add64, stack, number(sizeof(Addr))));
    addStmtToIRSB(block, IRStmt_Put(REGISTER(RSP), stack));
}

static void watch_stack(IRSB *block)
{
    IRExpr *stack = get(block, REGISTER(RSP));
    IRExpr *watch = load(block, number((Addr)&running.watch));
    IRExpr *has_left = compute(block, IRExpr_Binop(Iop_CmpLT64U, watch, stack));
    CALL(block, threads_leave_functions, mkIRExprVec_1(stack))->guard = has_left;
}

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
                       const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                       IRType host_word)
{
    (void)layout, (void)extents, (void)host, (void)guest_word, (void)host_word;
    IRSB *result = deepCopyIRSBExceptStmts(block);
    Int at = 0;
    /* What comes before the first instruction is Valgrind's check for changed code. */
    for (; at < block->stmts_used && block->stmts[at]->tag != Ist_IMark; at++)
        addStmtToIRSB(result, block->stmts[at]);

    bool hides_lookups = options.pins & EXACT_PIN_LOOKUPS;
    if (hides_lookups && lookup_starts_at(closure->nraddr))
        CALL(result, threads_begin_lookup, mkIRExprVec_1(get(result, REGISTER(RSP))));
    if (random_is_rust_return(closure->nraddr))
        CALL(result, random_fix_rust_keys, mkIRExprVec_0());
    if (joins_is_polled_at(closure->nraddr))
        CALL(result, joins_show_ends, mkIRExprVec_0());

    service *function = macro_calls_find(closure->nraddr);
    if (function) {
        addStmtToIRSB(result, block->stmts[at]);
        serve(result, function);
    } else {
        struct block_counting counting = {
            .block = result, .base = load(result, number((Addr)&running.instructions))};
        for (; at < block->stmts_used; at++)
            count_statement(&counting, block->stmts[at]);
        store_count_for_exit(&counting, block->jumpkind,
                             block->next->tag == Iex_Const ? block->next->Iex.Const.con : NULL);
        if (hides_lookups && block->jumpkind == Ijk_Boring && lookup_ends_at(counting.address))
            CALL(result, threads_end_lookup, mkIRExprVec_1(get(result, REGISTER(RSP))));
    }

    bool is_indirect_jump = result->jumpkind == Ijk_Boring && result->next->tag != Iex_Const;
    if (options.selects_functions && (result->jumpkind == Ijk_Ret || is_indirect_jump))
        watch_stack(result);
    if (options.pins & EXACT_PIN_CLOCKS && result->jumpkind == Ijk_Sys_syscall)
        CALL(result, clocks_before_wait, mkIRExprVec_0());
    return result;
}
