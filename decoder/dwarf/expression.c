/* A stack machine without jumps: enough for PLTs, signal frames and realigned stacks. */
#include "decoder/dwarf/expression.h"

#include <dwarf.h>

#include "decoder/base/word.h"

enum {
    DEEPEST = 16,
    RED_ZONE = 256,
};

static bool load(const struct bytes *bytes, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - bytes->address;
    if (offset >= bytes->size || bytes->size - offset < WORD_SIZE)
        return false;
    *value = GUINT64_FROM_LE(word_load(bytes->data + offset));
    return true;
}

bool machine_state_load(const struct machine_state *state, uint64_t address, uint64_t *value)
{
    struct live_memory *live = state->live;
    if (!live)
        return load(&state->stack, address, value);
    if (live->lowest - address - 1 < RED_ZONE)
        return false;
    if (load(&live->piece, address, value))
        return true;
    const uint64_t start = address - address % LIVE_PIECE_SIZE;
    live->piece = (struct bytes){
        live->room, live->read(live->context, start, live->room, sizeof live->room), start};
    return load(&live->piece, address, value);
}

static bool add_to_register(const struct machine_state *state, uint64_t number, uint64_t addend,
                            uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(state->known >> number & 1))
        return false;
    *value = state->registers[number] + addend;
    return true;
}

/* For the steps that take nothing off the stack. */
static bool produce(const Dwarf_Op *step, const struct machine_state *state, uint64_t *value)
{
    if (step->atom == DW_OP_call_frame_cfa)
        *value = state->frame_address;
    else if (step->atom == DW_OP_bregx)
        return add_to_register(state, step->number, step->number2, value);
    else if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31)
        return add_to_register(state, (uint64_t)step->atom - DW_OP_breg0, step->number, value);
    else if (step->atom >= DW_OP_lit0 && step->atom <= DW_OP_lit31)
        *value = (uint64_t)step->atom - DW_OP_lit0;
    else if (step->atom >= DW_OP_const1u && step->atom <= DW_OP_consts)
        *value = step->number;
    else
        return false;
    return true;
}

static bool combine(unsigned operation, uint64_t *left, uint64_t right)
{
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

bool expression_evaluate(struct expression expression, const struct machine_state *state,
                         uint64_t *result)
{
    uint64_t values[DEEPEST];
    size_t depth = 0;
    for (size_t i = 0; i < expression.count; i++) {
        const Dwarf_Op *step = &expression.steps[i];
        if (depth && step->atom == DW_OP_plus_uconst) {
            values[depth - 1] += step->number;
        } else if (depth && step->atom == DW_OP_deref) {
            if (!machine_state_load(state, values[depth - 1], &values[depth - 1]))
                return false;
        } else if (depth < DEEPEST && produce(step, state, &values[depth])) {
            depth++;
        } else if (depth >= 2 && combine(step->atom, &values[depth - 2], values[depth - 1])) {
            depth--;
        } else {
            return false;
        }
    }
    if (depth)
        *result = values[depth - 1];
    return depth;
}
