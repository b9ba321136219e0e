#include "analyze/outline.h"

static int by_parent_then_total(const void *left, const void *right) {
    const lp_node *a = ((const lp_outline_row *)left)->node,
                  *b = ((const lp_outline_row *)right)->node;
    if (a->parent != b->parent) return LP_ORDER(a->parent, b->parent);
    return a->total != b->total ? LP_ORDER(b->total, a->total) : LP_ORDER(a, b);
}

bool lp_outline_of(const lp_analysis *analysis, lp_outline *outline) {
    const lp_node *nodes = analysis->nodes.items;
    const size_t count = analysis->nodes.count;
    lp_outline siblings = {0};
    LP_ARRAY(size_t) first_child = {0}; // in `siblings`, plus one
    const bool has_memory = LP_RESERVE(&siblings, count) && LP_EXTEND(&first_child, count + 1) &&
                            LP_RESERVE(outline, count);

    // Backwards, so that a node with a child to show is known by the time that it is reached.
    for (size_t i = count; has_memory && i-- > 1;) {
        if (nodes[i].calls == 0 && nodes[i].total == 0 && first_child.items[i] == 0) continue;
        first_child.items[nodes[i].parent] = 1;
        siblings.items[siblings.count++] = (lp_outline_row){&nodes[i], 0};
    }
    LP_SORT(&siblings, by_parent_then_total);
    for (size_t i = siblings.count; i-- > 0;)
        first_child.items[siblings.items[i].node->parent] = i + 1;

    // A root, the deepest scopes, and a hot one inside them.
    size_t next[LP_MAX_DEPTH + 3] = {0};
    for (uint32_t depth = 0; siblings.count > 0;) {
        const lp_node *node = siblings.items[next[depth]].node;
        outline->items[outline->count++] = (lp_outline_row){node, depth};
        if (first_child.items[node - nodes] != 0) {
            next[++depth] = first_child.items[node - nodes] - 1;
            continue;
        }
        while (next[depth] + 1 == siblings.count || siblings.items[next[depth] + 1].node->parent !=
                                                        siblings.items[next[depth]].node->parent) {
            if (depth-- == 0) break;
        }
        if (depth == UINT32_MAX) break;
        next[depth]++;
    }
    LP_RELEASE(&siblings);
    LP_RELEASE(&first_child);
    return has_memory;
}
