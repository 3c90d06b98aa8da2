#include "math/tree.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_NODES = 4000, BLOCK_BYTES = 960 };

void *forest_alloc(forest *trees, size_t bytes)
{
    bytes = (bytes / sizeof(int64_t) + 1) * sizeof(int64_t);
    if (bytes > trees->free_bytes) {
        if (!trees->blocks)
            trees->blocks = g_ptr_array_new_with_free_func(g_free);
        trees->free_bytes = MAX(bytes, BLOCK_BYTES);
        trees->free = g_malloc0(trees->free_bytes);
        g_ptr_array_add(trees->blocks, trees->free);
    }
    trees->free += bytes;
    trees->free_bytes -= bytes;
    return trees->free - bytes;
}

void forest_clear(forest *trees)
{
    if (trees->blocks)
        g_ptr_array_unref(trees->blocks);
}

bool forest_is_full(const forest *trees)
{
    return trees->nodes >= MAX_NODES;
}

struct node *node_new(forest *trees, enum node_kind kind, int code)
{
    if (forest_is_full(trees))
        return NULL;
    trees->nodes++;
    struct node *node = forest_alloc(trees, sizeof *node);
    node->kind = kind;
    node->code = code;
    node->has_variable = kind == N_VARIABLE || kind == N_UNKNOWN || kind == N_TEXT;
    node->has_either_sign = kind == N_EITHER_SIGN;
    node->measure = kind == N_MEASURE ? node : NULL;
    return node;
}

struct node *node_append(forest *trees, struct node *parent, const struct node *child)
{
    if (!parent || !child)
        return NULL;
    int count = parent->count;
    bool is_at_capacity = count == 0 || (count > 1 && (count & (count - 1)) == 0);
    if (is_at_capacity) {
        const struct node **grown = forest_alloc(trees, MAX(2, 2 * count) * sizeof *grown);
        for (int i = 0; i < count; i++)
            grown[i] = parent->child[i];
        parent->child = grown;
    }
    parent->child[parent->count++] = child;
    parent->has_variable |= child->has_variable;
    parent->has_either_sign |= child->has_either_sign;
    if (child->measure && (parent->kind == N_ARITHMETIC || parent->kind == N_NEGATE))
        parent->measure = child->measure;
    return parent;
}

struct node *node_unary(forest *trees, enum node_kind kind, int code, const struct node *child)
{
    return node_append(trees, node_new(trees, kind, code), child);
}

struct node *node_binary(forest *trees, enum node_kind kind, int code, const struct node *left,
                         const struct node *right)
{
    return node_append(trees, node_unary(trees, kind, code, left), right);
}

struct node *node_number(forest *trees, const char *text, int length)
{
    struct node *node = node_new(trees, N_NUMBER, 0);
    if (node) {
        node->text = memcpy(forest_alloc(trees, length + 1), text, length);
        node->length = length;
    }
    return node;
}

struct node *node_integer(forest *trees, int64_t value)
{
    char digits[24];
    return node_number(trees, digits, g_snprintf(digits, sizeof digits, "%" PRId64, value));
}

static const struct node *matrix_product(forest *trees, const struct node *a, const struct node *b)
{
    int inner = a->code, columns = b->code;
    if (b->count != inner * columns)
        return NULL;
    struct node *product = node_new(trees, N_MATRIX, columns);
    for (int i = 0; product && i < a->count / inner * columns; i++) {
        const struct node *cell = NULL;
        for (int k = 0; k < inner; k++) {
            const struct node *term =
                node_binary(trees, N_ARITHMETIC, '*', a->child[i / columns * inner + k],
                            b->child[k * columns + i % columns]);
            cell = k == 0 ? term : node_binary(trees, N_ARITHMETIC, '+', cell, term);
        }
        product = node_append(trees, product, cell);
    }
    return product;
}

const struct node *node_arithmetic(forest *trees, int op, const struct node *left,
                                   const struct node *right)
{
    if (!left || !right)
        return NULL;
    bool left_cells = left->kind == N_MATRIX, right_cells = right->kind == N_MATRIX;
    if (left_cells && right_cells && op == '*')
        return matrix_product(trees, left, right);

    bool adds = left_cells && right_cells && (op == '+' || op == '-') &&
                left->code == right->code && left->count == right->count;
    bool scales = left_cells != right_cells && (op == '*' || (op == '/' && left_cells));
    if (!adds && !scales)
        return node_binary(trees, N_ARITHMETIC, op, left, right);

    const struct node *shape = left_cells ? left : right;
    struct node *result = node_new(trees, N_MATRIX, shape->code);
    for (int i = 0; result && i < shape->count; i++)
        result =
            node_append(trees, result,
                        node_binary(trees, N_ARITHMETIC, op, left_cells ? left->child[i] : left,
                                    right_cells ? right->child[i] : right));
    return result;
}

const struct node *node_choose_sign(forest *trees, const struct node *node, bool upper)
{
    if (!node->has_either_sign)
        return node;
    if (node->kind == N_EITHER_SIGN) {
        const struct node *chosen = node_choose_sign(trees, node->child[0], upper);
        return upper == (node->code == SIGN_PLUS_MINUS) ? chosen
                                                        : node_unary(trees, N_NEGATE, 0, chosen);
    }
    struct node *copy = node_new(trees, node->kind, node->code);
    if (copy)
        copy->dimension = node->dimension;
    for (int i = 0; copy && i < node->count; i++)
        copy = node_append(trees, copy, node_choose_sign(trees, node->child[i], upper));
    return copy;
}
