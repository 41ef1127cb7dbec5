/* Builds a tree as scopes close, and prints it.
 *
 * Nodes lie in one arena in the order of their opening, and are known by their offsets. So a quick
 * scope, with everything under it, is the end of the arena when it closes: it is cut off, or
 * becomes the sum for its label. Sums are found through a hash table of chains, and leave it in
 * the reverse order of their entry, so always from the head of a chain. */
#include "recorder/tree/tree.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recorder/os/system.h"
#include "recorder/store/side.h"

/* An arena grows by doubling. */

static bool grow(struct mmrec_arena *arena, size_t capacity)
{
    if (!arena->reallocate)
        capacity = (size_t)mmrec_round_up(capacity, 4096);
    unsigned char *bytes =
        arena->reallocate ? arena->reallocate(arena->bytes, capacity) : mmrec_system_map(capacity);
    if (!bytes)
        return false;
    if (!arena->reallocate && arena->bytes) {
        memcpy(bytes, arena->bytes, arena->size);
        mmrec_system_unmap(arena->bytes, arena->capacity);
    }
    arena->bytes = bytes;
    arena->capacity = capacity;
    return true;
}

void *mmrec_arena_extend(struct mmrec_arena *arena, size_t size)
{
    if ((!arena->bytes || arena->size + size > arena->capacity) &&
        !grow(arena, 2 * (arena->size + size) + 1))
        return NULL;
    arena->size += size;
    return arena->bytes + arena->size - size;
}

void mmrec_arena_finish(struct mmrec_arena *arena)
{
    if (arena->reallocate)
        arena->reallocate(arena->bytes, 0);
    else
        mmrec_system_unmap(arena->bytes, arena->capacity);
    *arena = (struct mmrec_arena){.reallocate = arena->reallocate};
}

/* Nodes and sums */

enum {
    FIRST_BUCKETS = 8
};

struct scope_node {
    struct mmrec_tree_mark mark;
    uint64_t cost;
    uint64_t in_children;
    uint64_t calls; /* of a sum; 0 for a single scope */
    uint64_t hash;
    size_t previous; /* in the arena */
    size_t parent;
    size_t next; /* among the parent's slow scopes, or its sums */
    size_t first_slow;
    size_t last_slow;
    size_t first_sum;
    size_t next_in_bucket;
    char label[];
};

/* Offset 0 stands for no node, so offsets count from 1. */
static struct scope_node *node_at(const struct mmrec_tree *tree, size_t offset)
{
    return (void *)(tree->nodes.bytes + offset - 1);
}

static size_t node_size(size_t label_length)
{
    return (size_t)mmrec_round_up(sizeof(struct scope_node) + label_length + 1, sizeof(uint64_t));
}

void mmrec_tree_finish(struct mmrec_tree *tree)
{
    mmrec_arena_finish(&tree->nodes);
    mmrec_arena_finish(&tree->buckets);
    tree->last = tree->open = tree->sum_count = 0;
    tree->depth = 0;
}

static bool may_be_root(const char *names, const char *label)
{
    if (strcmp(names, "*") == 0)
        return true;
    for (size_t length = strlen(label);; names++) {
        size_t name_length = strcspn(names, "|");
        if (name_length == length && memcmp(names, label, length) == 0)
            return true;
        names += name_length;
        if (!*names)
            return false;
    }
}

bool mmrec_tree_open(struct mmrec_tree *tree, const char *label, struct mmrec_tree_mark mark)
{
    const struct mmrec_tree_filter *filter = tree->filter;
    if (!filter->depth || tree->depth > filter->depth ||
        (!tree->depth && !may_be_root(filter->names, label)))
        return false;
    size_t length = strlen(label), offset = tree->nodes.size + 1;
    struct scope_node *node = mmrec_arena_extend(&tree->nodes, node_size(length));
    if (!node) {
        tree->is_short_of_memory = true;
        return false;
    }
    *node = (struct scope_node){.mark = mark, .previous = tree->last, .parent = tree->open};
    memcpy(node->label, label, length + 1);
    tree->last = tree->open = offset;
    tree->depth++;
    return true;
}

const struct mmrec_tree_mark *mmrec_tree_next_open(const struct mmrec_tree *tree, size_t *cursor)
{
    *cursor = *cursor ? node_at(tree, *cursor)->parent : tree->open;
    return *cursor ? &node_at(tree, *cursor)->mark : NULL;
}

static size_t *bucket_of(const struct mmrec_tree *tree, uint64_t hash)
{
    /* The hash's top half, scaled to the number of buckets. */
    return (size_t *)(void *)tree->buckets.bytes +
           ((hash >> 32) * (tree->buckets.size / sizeof(size_t)) >> 32);
}

static void link_sum(struct mmrec_tree *tree, size_t offset)
{
    struct scope_node *sum = node_at(tree, offset);
    sum->next_in_bucket = *bucket_of(tree, sum->hash);
    *bucket_of(tree, sum->hash) = offset;
}

/* False only if there is no table at all. */
static bool grow_table(struct mmrec_tree *tree)
{
    if (tree->sum_count < tree->buckets.size / sizeof(size_t) ||
        !mmrec_arena_extend(&tree->buckets, tree->buckets.size + FIRST_BUCKETS * sizeof(size_t)))
        return tree->buckets.size;
    memset(tree->buckets.bytes, 0, tree->buckets.size);
    for (size_t offset = 1; offset <= tree->last;) {
        const struct scope_node *node = node_at(tree, offset);
        if (node->calls)
            link_sum(tree, offset);
        offset += node_size(strlen(node->label));
    }
    return true;
}

/* Removes the nodes after kept, which may be 0. */
static void cut_after(struct mmrec_tree *tree, size_t kept)
{
    while (tree->last > kept) {
        const struct scope_node *node = node_at(tree, tree->last);
        if (node->calls) {
            *bucket_of(tree, node->hash) = node->next_in_bucket;
            tree->sum_count--;
        }
        tree->nodes.size = tree->last - 1;
        tree->last = node->previous;
    }
}

static void add_to_sum(struct mmrec_tree *tree, size_t offset)
{
    struct scope_node *node = node_at(tree, offset);
    cut_after(tree, offset);
    if (!grow_table(tree)) {
        tree->is_short_of_memory = true;
        cut_after(tree, node->previous);
        return;
    }
    uint64_t checksum = mmrec_checksum((const unsigned char *)node->label, strlen(node->label));
    node->hash = (checksum + node->parent) * UINT64_C(0x9E3779B97F4A7C15);
    for (size_t other = *bucket_of(tree, node->hash); other;) {
        struct scope_node *sum = node_at(tree, other);
        if (sum->parent == node->parent && strcmp(sum->label, node->label) == 0) {
            sum->calls++;
            sum->cost += node->cost;
            cut_after(tree, node->previous);
            return;
        }
        other = sum->next_in_bucket;
    }
    struct scope_node *parent = node_at(tree, node->parent);
    node->calls = 1;
    node->next = parent->first_sum;
    parent->first_sum = offset;
    link_sum(tree, offset);
    tree->sum_count++;
}

static void add_to_slow(struct mmrec_tree *tree, size_t offset)
{
    struct scope_node *node = node_at(tree, offset), *parent = node_at(tree, node->parent);
    if (tree->is_backward || !parent->first_slow) {
        node->next = parent->first_slow;
        parent->first_slow = offset;
    } else {
        node_at(tree, parent->last_slow)->next = offset;
    }
    parent->last_slow = offset;
}

/* A merge sort of a list by label, since qsort may call malloc. */
static size_t sort_sums(const struct mmrec_tree *tree, size_t list)
{
    if (!list || !node_at(tree, list)->next)
        return list;
    size_t halves[2] = {0};
    for (int half = 0; list; half = !half) {
        struct scope_node *node = node_at(tree, list);
        size_t rest = node->next;
        node->next = halves[half];
        halves[half] = list;
        list = rest;
    }
    size_t left = sort_sums(tree, halves[0]), right = sort_sums(tree, halves[1]), *link = &list;
    while (left && right) {
        size_t *least =
            strcmp(node_at(tree, left)->label, node_at(tree, right)->label) < 0 ? &left : &right;
        *link = *least;
        link = &node_at(tree, *least)->next;
        *least = *link;
    }
    *link = left ? left : right;
    return list;
}

struct printing {
    const struct mmrec_tree *tree;
    mmrec_tree_printer *print;
    void *context;
    size_t level;
};

static bool is_slow(const struct mmrec_tree *tree, uint64_t cost)
{
    return cost / tree->divisor > tree->filter->threshold;
}

static void print_line(const struct printing *printing, uint64_t cost, const char *label,
                       uint64_t calls)
{
    char lead[96], tail[40] = "\n";
    snprintf(lead, sizeof lead, "%5" PRIu64 "%.64s - ", cost / printing->tree->divisor,
             printing->tree->unit);
    if (calls)
        snprintf(tail, sizeof tail, " (%" PRIu64 " calls)\n", calls);
    printing->print(printing->context, 4 * printing->level, lead, label, tail);
}

/* What stands under a node after its slow children. */
static void print_rest(const struct printing *printing, const struct scope_node *node)
{
    const struct mmrec_tree *tree = printing->tree;
    for (size_t offset = sort_sums(tree, node->first_sum); offset;) {
        const struct scope_node *sum = node_at(tree, offset);
        print_line(printing, sum->cost, sum->label, sum->calls);
        offset = sum->next;
    }
    uint64_t unaccounted = node->cost > node->in_children ? node->cost - node->in_children : 0;
    if ((node->first_slow || node->first_sum) && is_slow(tree, unaccounted))
        print_line(printing, unaccounted, "???", 0);
}

static void print_tree(struct printing *printing, size_t offset)
{
    while (offset) {
        const struct scope_node *node = node_at(printing->tree, offset);
        print_line(printing, node->cost, node->label, 0);
        printing->level++;
        for (offset = node->first_slow; !offset; node = node_at(printing->tree, node->parent)) {
            print_rest(printing, node);
            printing->level--;
            offset = node->next;
            if (offset || !node->parent)
                break;
        }
    }
}

bool mmrec_tree_close(struct mmrec_tree *tree, uint64_t cost, mmrec_tree_printer *print,
                      void *context)
{
    size_t offset = tree->open;
    struct scope_node *node = node_at(tree, offset);
    bool was_slow = is_slow(tree, cost);
    node->cost = cost;
    tree->open = node->parent;
    tree->depth--;
    if (!node->parent) {
        if (was_slow)
            print_tree(&(struct printing){tree, print, context, 0}, offset);
        cut_after(tree, 0);
        return was_slow;
    }
    node_at(tree, node->parent)->in_children += cost;
    if (was_slow)
        add_to_slow(tree, offset);
    else
        add_to_sum(tree, offset);
    return false;
}

/* The syntax of a filter */

enum {
    DEFAULT_DEPTH = 999
};

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
}

/* Cuts text at the last mark, and reads the number after it, which may end in unit. */
static bool cut_number(char *text, char mark, const char *unit, uint64_t *number)
{
    char *at = strrchr(text, mark), *end;
    if (!at)
        return true;
    *at++ = '\0';
    trim_end(text);
    at += strspn(at, " ");
    *number = strtoull(at, &end, 10);
    return isdigit((unsigned char)*at) && *number != UINT64_MAX &&
           (!*end || strcmp(end, unit) == 0);
}

const char *mmrec_tree_filter_parse(struct mmrec_tree_filter *filter, const char *text)
{
    *filter = (struct mmrec_tree_filter){.depth = DEFAULT_DEPTH};
    text += strspn(text, " \t");
    if (strlen(text) >= sizeof filter->names)
        return "it is longer than 1023 bytes";
    char *names = memcpy(filter->names, text, strlen(text));
    trim_end(names);
    if (!cut_number(names, '>', "ms", &filter->threshold))
        return "a whole number of milliseconds must follow the last >, as in *@3>10";
    if (!cut_number(names, '@', "", &filter->depth))
        return "a whole number of levels must follow the last @, as in *@3>10";
    if (!*names || *names == '|' || names[strlen(names) - 1] == '|' || strstr(names, "||"))
        return "it must start with * or with labels joined by |, as in parse|lex@3>10";
    return NULL;
}
