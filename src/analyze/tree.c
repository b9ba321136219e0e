// The call tree's nodes, made as their chains first appear.

#include "analyze/track.h"

static uint32_t add_node(lp_analysis *analysis, lp_node node) {
    const size_t index = LP_MAX(analysis->nodes.count, 1);
    if (index == UINT32_MAX || !LP_EXTEND(&analysis->nodes, index + 1)) return 0;
    analysis->nodes.items[index] = node;
    return (uint32_t)index;
}

uint32_t lp_tree_add_root(lp_analysis *analysis, uint32_t thread) {
    return add_node(analysis, (lp_node){.thread = thread});
}

static bool is_outermost(const lp_analysis *analysis, const lp_track *track, size_t depth,
                         uint32_t site) {
    const lp_site *sites = analysis->process->sites.items;
    for (size_t i = 1; i <= depth; i++) {
        if (sites[analysis->nodes.items[track->calls.items[i].node].site].name == sites[site].name)
            return false;
    }
    return true;
}

uint32_t lp_tree_child(lp_analysis *analysis, const lp_track *track, uint32_t site) {
    lp_node node = {.site = site, .parent = LP_LAST(&track->calls).node, .thread = track->thread};
    uint64_t key = lp_child_key(node.parent, site);
    uint32_t index = lp_map_get(&analysis->children, key);
    if (index != 0) return index;

    node.is_outermost = is_outermost(analysis, track, track->calls.count - 1, site);
    if (analysis->nodes.count >= LP_MAX_TREE_NODES) {
        // Totals by name stay exact. Only the tree loses detail.
        node.is_merged = true;
        node.parent = track->calls.items[0].node;
        key = lp_child_key(node.parent, (node.is_outermost ? 1U : 2U) << LP_SITE_BITS | site);
        index = lp_map_get(&analysis->children, key);
        if (index != 0) return index;
    }
    index = add_node(analysis, node);
    return index != 0 && lp_map_put(&analysis->children, key, index) ? index : 0;
}

uint32_t lp_tree_summary(lp_analysis *analysis, const lp_track *track, uint32_t site) {
    const uint32_t root = track->calls.items[0].node;
    const uint64_t key = lp_child_key(root, 3U << LP_SITE_BITS | site);
    uint32_t index = site ? lp_map_get(&analysis->children, key) : root;
    if (index != 0) return index;
    index = add_node(
        analysis,
        (lp_node){.site = site, .parent = root, .thread = track->thread, .is_summary = true});
    return index != 0 && lp_map_put(&analysis->children, key, index) ? index : 0;
}

// A tally's first event comes while its parent is open. Later ones find the node by its path.
uint32_t lp_tree_hot(lp_analysis *analysis, const lp_track *track, const lp_event *event) {
    const uint64_t thread_and_site = lp_child_key(track->thread, event->site);
    uint32_t index = lp_map_get(&analysis->hot_nodes, lp_mix(event->hot.parent, thread_and_site));
    if (index != 0) return index;

    size_t depth = 0;
    uint64_t path = 0;
    while (path != event->hot.parent && ++depth < track->calls.count) {
        path = lp_path(path, analysis->nodes.items[track->calls.items[depth].node].site);
    }
    if (path != event->hot.parent) depth = path = 0; // the parent was lost

    const uint64_t key = lp_mix(path, thread_and_site);
    index = lp_map_get(&analysis->hot_nodes, key);
    if (index != 0) return index;
    index = add_node(analysis,
                     (lp_node){.site = event->site,
                               .parent = track->calls.items[depth].node,
                               .thread = track->thread,
                               .is_outermost = is_outermost(analysis, track, depth, event->site),
                               .is_hot = true});
    return index != 0 && lp_map_put(&analysis->hot_nodes, key, index) ? index : 0;
}
