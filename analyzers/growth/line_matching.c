/* The old source is seldom at hand, so this is a sequence alignment of what the profiles have. In
 * an exact count, most untouched lines keep their cost and their distance from the line above. */
#include "analyzers/growth/line_matching.h"

enum {
    CELL_LIMIT = 1 << 24,

    /* What speaks for or against pairing two lines. */
    SCORE_SAME_TEXT = 800,
    SCORE_OTHER_TEXT = -150,
    SCORE_SAME_COST = 200,
    SCORE_LIKE_COST = 200, /* times the ratio of the two costs */
    SCORE_SAME_STEP = 150,
    SCORE_BOTH_LAST = 160, /* code is seldom added after a function's return */
    SCORE_ANY_PAIR = -60,
};

enum move {
    MOVE_PAIR,
    MOVE_GONE,
    MOVE_NEW,
};

/* From the line before it that has a cost, or from the function's first line. */
static uint32_t step_to(const struct function_cost *function, unsigned index)
{
    return function_cost_line(function, index)->line -
           (index ? function_cost_line(function, index - 1)->line : function->first_line);
}

static int64_t score_pair(const struct function_cost *before, unsigned left,
                          const struct function_cost *after, unsigned right, bool follows_pair)
{
    const struct line_cost *old = function_cost_line(before, left);
    const struct line_cost *new = function_cost_line(after, right);
    int64_t score = SCORE_ANY_PAIR;
    if (old->fingerprint && new->fingerprint)
        score += old->fingerprint == new->fingerprint ? SCORE_SAME_TEXT : SCORE_OTHER_TEXT;
    if (old->cost == new->cost)
        score += SCORE_SAME_COST + SCORE_LIKE_COST;
    else
        score += (int64_t)(SCORE_LIKE_COST * (double)MIN(old->cost, new->cost) /
                           (double)MAX(old->cost, new->cost));
    if (follows_pair && step_to(before, left) == step_to(after, right))
        score += SCORE_SAME_STEP;
    if (left + 1 == before->lines->len && right + 1 == after->lines->len)
        score += SCORE_BOTH_LAST;
    return score;
}

/* The last move of the best alignment of each two beginnings, row by row. The caller frees it. */
static uint8_t *find_moves(const struct function_cost *before, const struct function_cost *after)
{
    const size_t rows = before->lines->len + 1, width = after->lines->len + 1;
    uint8_t *moves = g_malloc(rows * width);
    int64_t *scores = g_new0(int64_t, 2 * width);
    memset(moves, MOVE_NEW, width);
    moves[0] = MOVE_PAIR; /* the functions' first lines */
    for (unsigned row = 1; row < rows; row++) {
        const int64_t *above = scores + (row - 1) % 2 * width;
        int64_t *here = scores + row % 2 * width;
        uint8_t *move = moves + row * width;
        move[0] = MOVE_GONE;
        for (unsigned column = 1; column < width; column++) {
            const bool follows_pair = (move - width)[column - 1] == MOVE_PAIR;
            const int64_t paired =
                above[column - 1] + score_pair(before, row - 1, after, column - 1, follows_pair);
            here[column] = MAX(paired, MAX(above[column], here[column - 1]));
            move[column] = here[column] == here[column - 1] ? MOVE_NEW
                           : here[column] == above[column]  ? MOVE_GONE
                                                            : MOVE_PAIR;
        }
    }
    g_free(scores);
    return moves;
}

/* For functions that are too long to align: lines pair by their distance from the first. */
static enum move move_by_offset(const struct function_cost *before, unsigned left,
                                const struct function_cost *after, unsigned right)
{
    if (!left || !right)
        return left ? MOVE_GONE : MOVE_NEW;
    const uint32_t old = function_cost_line(before, left - 1)->line - before->first_line;
    const uint32_t new = function_cost_line(after, right - 1)->line - after->first_line;
    return old == new ? MOVE_PAIR : old > new ? MOVE_GONE : MOVE_NEW;
}

GArray *lines_match(const struct function_cost *before, const struct function_cost *after)
{
    unsigned left = before->lines->len, right = after->lines->len, end = left + right;
    const size_t width = (size_t)right + 1;
    uint8_t *moves = ((uint64_t)left + 1) * width <= CELL_LIMIT ? find_moves(before, after) : NULL;
    GArray *pairs = g_array_set_size(g_array_new(false, true, sizeof(struct line_pair)), end);
    while (left || right) {
        const enum move move =
            moves ? moves[left * width + right] : move_by_offset(before, left, after, right);
        struct line_pair *pair = &g_array_index(pairs, struct line_pair, --end);
        if (move != MOVE_NEW)
            pair->before = *function_cost_line(before, --left);
        if (move != MOVE_GONE)
            pair->after = *function_cost_line(after, --right);
    }
    g_free(moves);
    return end ? g_array_remove_range(pairs, 0, end) : pairs;
}
