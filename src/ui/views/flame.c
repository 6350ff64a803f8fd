/* The Flame view: its cursor, zoom and search. */
#include "ui/views/flame.h"

#include "ui/widgets/page.h"

#include <stdio.h>
#include <sys/param.h>

#define TRUNK_SHARE 0.9 /* a frame with so much of all does not yet fork the graph */
#define CONTEXT_LINES 2
#define WHEEL_LINES 3

static void refresh_tree(struct ui *ui, struct flame *flame)
{
    if (flame->stamp == ui_stamp(ui) && flame->tree.is_inverted == flame->is_inverted)
        return;
    flame->stamp = ui_stamp(ui);
    call_tree_fini(&flame->tree);
    flame->tree = (struct call_tree){.profile = ui_profile(ui),
                                     .old = ui_old_profile(ui),
                                     .is_inverted = flame->is_inverted,
                                     .hides_old_only = true};
    call_tree_init(&flame->tree);
    free(flame->search);
    flame->search = NULL;
}

static void refresh_matches(struct ui *ui, struct flame *flame)
{
    const struct profile *profile = flame->tree.profile;

    if (flame->search && strcmp(flame->search, ui_search(ui)) == 0)
        return;
    free(flame->search);
    flame->search = xstrdup(ui_search(ui));
    flame->matches.count = flame->matched_weight = 0;
    if (!*flame->search)
        return;
    vec_each (function, &profile->catalog->functions)
        vec_push(&flame->matches, ui_matches(ui, function->name));

    bool *is_under = profile_nodes_under(profile, flame->search);

    for (size_t id = 1; id < profile->nodes.count; id++)
        flame->matched_weight += is_under[id] ? profile->nodes.items[id].self.weight : 0;
    free(is_under);
}

static uint32_t first_fork(struct call_tree *tree)
{
    double least = TRUNK_SHARE * (double)tree->nodes.items[0].total.weight;
    uint32_t id = 0;

    for (uint32_t child; (child = call_heaviest_child(tree, id)); id = child)
        if ((double)tree->nodes.items[child].total.weight < least)
            return child;
    return id;
}

static void scroll_to_cursor(struct flame *flame)
{
    int depth = flame_box_of(flame, flame->cursor)->depth;
    int height = MAX(flame->graph.height, 1);
    int context = MIN(CONTEXT_LINES, (height - 1) / 2);

    if (!flame->has_moved)
        flame->top = depth > height / 3 ? depth - context : 0;
    flame->top = MIN(MAX(flame->top, depth + context + 1 - height), depth - context);
    flame->top = MAX(MIN(flame->top, vec_last(&flame->boxes)->depth + 1 - height), 0);
}

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct flame *flame = state;
    struct rect details = rect_take_bottom(&area, area.height > 4 ? FLAME_DETAIL_LINES : 0);
    struct pen rule = pen_at(canvas, rect_take_bottom(&area, area.height > 8), 0);

    refresh_tree(ui, flame);
    refresh_matches(ui, flame);
    flame->graph = area;
    flame->zoom = call_path_find(&flame->zoom_path, &flame->tree, SIZE_MAX);
    flame->cursor = flame->has_moved
                        ? call_path_find(&flame->cursor_path, &flame->tree, flame->cursor_depth)
                        : first_fork(&flame->tree);
    flame_lay_out(flame);
    scroll_to_cursor(flame);
    if (!flame->tree.nodes.items[0].total.weight) {
        draw_paragraph(canvas, area, 0, STYLE_FAINT, "No samples in this window.");
        return;
    }
    flame_draw_graph(flame, canvas);
    pen_repeat(&rule, STYLE_FRAME, L'─', area.width);
    flame_draw_details(flame, canvas, rect_padded(details));
}

static void move_to(struct flame *flame, uint32_t node)
{
    flame->cursor_depth = flame->tree.nodes.items[node].depth;
    if (call_path_find(&flame->cursor_path, &flame->tree, flame->cursor_depth) != node)
        call_path_set(&flame->cursor_path, &flame->tree, node);
    flame->cursor = node;
    flame->has_moved = true;
}

static void zoom_to(struct flame *flame, uint32_t node)
{
    call_path_set(&flame->zoom_path, &flame->tree, node);
    move_to(flame, flame->cursor);
}

static void move_up(struct flame *flame, int lines)
{
    uint32_t node = flame->cursor;

    move_to(flame, node);
    for (; lines > 0; lines--)
        node = flame->tree.nodes.items[node].parent;
    move_to(flame, node);
}

/* Goes back down the way that the cursor came, and otherwise into the widest callee. */
static void move_down(struct flame *flame, int lines)
{
    const struct box *from = flame_box_of(flame, flame->cursor);
    const struct box *end = vec_last(&flame->boxes);

    for (; lines > 0 && !from->is_crowd; lines--) {
        uint32_t back = call_path_find(&flame->cursor_path, &flame->tree, (size_t)from->depth + 1);
        const struct box *best = NULL;

        for (const struct box *box = from + 1; box <= end && box->depth <= from->depth + 1; box++)
            if (flame->tree.nodes.items[box->node].parent == from->node &&
                (!best || box->node == back ||
                 (best->node != back && !box->is_crowd && box->width > best->width)))
                best = box;
        if (!best)
            break;
        from = best;
    }
    move_to(flame, from->node);
}

/* The sibling before (-1) or after (1) it by name, or 0. */
static uint32_t sibling_of(struct call_tree *tree, uint32_t id, int direction)
{
    uint32_t *siblings = call_children(tree, tree->nodes.items[id].parent, call_by_name);
    uint32_t found = 0;

    for (int i = direction < 0; id && siblings[i]; i++)
        if (siblings[i] == id)
            found = siblings[i + direction];
    free(siblings);
    return found;
}

/* A frame that has the whole width gives it to its sibling, so that the narrowest can be reached.
 */
static void move_sideways(struct flame *flame, int direction)
{
    const struct box *from = flame_box_of(flame, flame->cursor);
    size_t next = (size_t)(from - flame->boxes.items + direction);

    if (flame->zoom && from->depth <= (int)flame->tree.nodes.items[flame->zoom].depth) {
        uint32_t sibling = sibling_of(&flame->tree, flame->cursor, direction);

        if (sibling) {
            zoom_to(flame, sibling);
            move_to(flame, sibling);
        }
    } else if (next < flame->boxes.count && flame->boxes.items[next].depth == from->depth) {
        move_to(flame, flame->boxes.items[next].node);
    }
}

/* The first match along the heaviest chain that has one; 0 if none does. */
static uint32_t heaviest_match(struct flame *flame)
{
    const struct profile *profile = flame->tree.profile;
    const struct node *nodes = profile->nodes.items;
    bool *is_under = profile_nodes_under(profile, flame->search);
    VEC(uint32_t) chain = {0};
    uint32_t leaf = 0;
    uint32_t found = 0;

    for (uint32_t id = 1; id < profile->nodes.count; id++)
        if (is_under[id] && nodes[id].self.weight > nodes[leaf].self.weight)
            leaf = id;
    for (; leaf; leaf = nodes[leaf].parent)
        vec_push(&chain, leaf);
    for (size_t i = 0; i < chain.count; i++) {
        uint32_t frame = chain.items[flame->is_inverted ? i : chain.count - 1 - i];

        found = call_child(&flame->tree, found, profile_function(profile, frame)->key);
        if (flame->matches.items[nodes[frame].function])
            break;
    }
    vec_free(&chain);
    free(is_under);
    return found;
}

/* Looks among the boxes; if none matches, `n` and `p` zoom in on a frame that does. */
static void seek(struct ui *ui, struct flame *flame, enum action action)
{
    size_t count = flame->boxes.count;
    size_t from = (size_t)(flame_box_of(flame, flame->cursor) - flame->boxes.items);
    size_t first = action != ACTION_MATCH;

    refresh_matches(ui, flame);
    if (!flame->matched_weight)
        return;
    for (size_t step = first; step < count + first; step++) {
        size_t at = (from + (action == ACTION_PREVIOUS_MATCH ? count - step : step)) % count;
        const struct box *box = &flame->boxes.items[at];

        if (!box->is_crowd && flame->matches.items[flame->tree.nodes.items[box->node].function]) {
            move_to(flame, box->node);
            return;
        }
    }
    if (first) {
        move_to(flame, heaviest_match(flame));
        zoom_to(flame, flame->cursor);
    }
}

static void click(struct flame *flame, const struct key_input *input)
{
    int x = input->x - flame->graph.x;

    vec_each (box, &flame->boxes)
        if (rect_has(flame->graph, input->x, input->y) && x >= box->x && x < box->x + box->width &&
            box->depth == flame->top + input->y - flame->graph.y)
            move_to(flame, box->node);
}

/* Zooms in on the frame; a second time, or where frames are folded into it, opens it. */
static void enter(struct ui *ui, struct flame *flame)
{
    const struct function *function = call_function(&flame->tree, flame->cursor);
    uint32_t caller = flame->is_inverted ? 0 : flame->tree.nodes.items[flame->cursor].parent;
    bool is_folded = !flame->is_inverted && (function->is_kernel_step || function->is_idle_fold);

    if (flame->cursor && (flame->cursor == flame->zoom || is_folded))
        ui_open_function(ui, function, caller ? call_function(&flame->tree, caller) : NULL);
    else
        zoom_to(flame, flame->cursor);
}

static void start_over(struct flame *flame)
{
    flame->zoom_path.keys.count = flame->cursor_path.keys.count = 0;
    flame->has_moved = false;
}

static bool handle(struct ui *ui, void *state, const struct key_input *input)
{
    struct flame *flame = state;

    if (flame->stamp != ui_stamp(ui))
        return false; /* the reason for having no stacks was drawn in its place */
    switch (input->action) {
    case ACTION_UP:
    case ACTION_WHEEL_UP:
        move_up(flame, input->action == ACTION_UP ? 1 : WHEEL_LINES);
        break;
    case ACTION_DOWN:
    case ACTION_WHEEL_DOWN:
        move_down(flame, input->action == ACTION_DOWN ? 1 : WHEEL_LINES);
        break;
    case ACTION_PAGE_UP:
        move_up(flame, flame->graph.height);
        break;
    case ACTION_PAGE_DOWN:
        move_down(flame, flame->graph.height);
        break;
    case ACTION_END:
        move_down(flame, STACK_DEPTH_LIMIT);
        break;
    case ACTION_LEFT:
    case ACTION_RIGHT:
        move_sideways(flame, input->action == ACTION_LEFT ? -1 : 1);
        break;
    case ACTION_CLICK:
        click(flame, input);
        break;
    case ACTION_ENTER:
        enter(ui, flame);
        break;
    case ACTION_ZOOM_IN:
        zoom_to(flame, flame->cursor);
        break;
    case ACTION_ZOOM_OUT:
        zoom_to(flame, flame->tree.nodes.items[flame->zoom].parent);
        break;
    case ACTION_BACK:
        if (!flame->zoom)
            return false;
        zoom_to(flame, 0);
        break;
    case ACTION_INVERT:
        flame->is_inverted = !flame->is_inverted;
        start_over(flame);
        break;
    case ACTION_HOME:
        start_over(flame);
        break;
    case ACTION_MATCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        seek(ui, flame, input->action);
        break;
    default:
        return false;
    }
    return true;
}

static void select_frame(struct ui *ui, void *state, struct selection *selection)
{
    const struct flame *flame = state;

    if (flame->stamp != ui_stamp(ui) || !flame->cursor)
        return;

    const struct function *function = call_function(&flame->tree, flame->cursor);

    selection->function_key = selection->focus.function_key = function->key;
    snprintf(selection->label, sizeof selection->label, "%s", function->name);
}

static void explain(const void *state, struct page *page)
{
    (void)state;
    page_entry(page, "width",
               "a frame's share of the samples; its callees stand below it, by name");
    page_entry(page, "░", "frames too narrow to draw; zoom in, then Left and Right visit each");
    page_entry(page, "colour",
               "orange is native code, purple the kernel, teal JIT, green Python, red a wait");
    page_entry(page, "▲ ▼",
               "against a baseline: a larger (red) or smaller (blue) share, beyond sampling noise");
    page_entry(page, "Enter", "zoom in on the frame; again, show its callers and callees");
    page_entry(page, "I", "put the innermost frames on top, and their callers below");
}

static void fini(void *state)
{
    struct flame *flame = state;

    call_tree_fini(&flame->tree);
    vec_free(&flame->zoom_path.keys);
    vec_free(&flame->cursor_path.keys);
    vec_free(&flame->matches);
    vec_free(&flame->boxes);
    free(flame->search);
}

static const struct hint hints[] = {{ACTION_ENTER, "zoom"},
                                    {ACTION_INVERT, "invert"},
                                    {ACTION_SEARCH, "search"},
                                    {ACTION_ANNOTATE, "annotate"},
                                    {ACTION_BASELINE, "baseline"},
                                    {ACTION_OFF_CPU, "off-CPU"},
                                    {0}};

const struct view flame_view = {
    .title = "Flame",
    .hints = hints,
    .state_size = sizeof(struct flame),
    .needs_stacks = true,
    .draw = draw,
    .handle = handle,
    .select = select_frame,
    .explain = explain,
    .fini = fini,
};
