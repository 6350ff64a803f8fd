/* The flame graph's layout and picture. Callers stand above their callees. */
#include "ui/present/format.h"
#include "ui/views/flame.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#define INK 16

/* Places the children by name, so that they keep their order as their weights change. */
static void add_children(struct flame *flame, struct box parent)
{
    struct call_tree *tree = &flame->tree;
    struct call_node node = call_open(tree, parent.node);
    const struct call_node *nodes = tree->nodes.items;
    double cells = parent.width / (double)MAX(node.total.weight, 1); /* for a unit of weight */
    struct box crowd = {.depth = parent.depth + 1, .is_crowd = true};
    double crowd_cells = 0;
    double used = 0;
    VEC(uint32_t) wide = {0};

    for (uint32_t id = node.first_child; id < node.first_child + node.child_count; id++) {
        double width = cells * (double)nodes[id].total.weight;

        if (width >= 0.75) {
            vec_push(&wide, id);
            continue;
        }
        crowd_cells += width;
        if (!crowd.node || nodes[id].total.weight > nodes[crowd.node].total.weight)
            crowd.node = id;
    }
    if (wide.count)
        qsort_r(wide.items, wide.count, sizeof *wide.items, call_by_name, tree);

    int end = parent.x + parent.width;
    int x = parent.x;

    vec_each (id, &wide) {
        used += cells * (double)nodes[*id].total.weight;

        int right = MIN(MAX(parent.x + (int)lround(used), x + 1), end);

        if (right > x)
            vec_push(&flame->boxes, (struct box){*id, crowd.depth, x, right - x, false});
        x = right;
    }
    crowd.x = x;
    crowd.width = MIN(MAX(parent.x + (int)lround(used + crowd_cells), x + 1), end) - x;
    if (crowd.node && crowd.width > 0 && (crowd_cells >= 0.5 || parent.node == flame->zoom))
        vec_push(&flame->boxes, crowd);
    vec_free(&wide);
}

void flame_lay_out(struct flame *flame)
{
    size_t zoom_depth = flame->tree.nodes.items[flame->zoom].depth;
    uint32_t id = flame->zoom;

    vec_resize(&flame->boxes, zoom_depth + 1);
    for (int depth = (int)zoom_depth; depth >= 0; depth--) {
        flame->boxes.items[depth] = (struct box){id, depth, 0, MAX(flame->graph.width, 1), false};
        id = flame->tree.nodes.items[id].parent;
    }
    for (size_t i = zoom_depth; i < flame->boxes.count; i++)
        if (!flame->boxes.items[i].is_crowd)
            add_children(flame, flame->boxes.items[i]);
}

const struct box *flame_box_of(const struct flame *flame, uint32_t node)
{
    const struct call_node *nodes = flame->tree.nodes.items;

    for (; node; node = nodes[node].parent)
        vec_each (box, &flame->boxes)
            if (box->is_crowd ? nodes[box->node].parent == nodes[node].parent : box->node == node)
                return box;
    return flame->boxes.items;
}

static struct change change_of(const struct flame *flame, uint32_t id)
{
    const struct call_node *node = &flame->tree.nodes.items[id];

    return change_between(flame->tree.old, node->old, flame->tree.profile, node->total);
}

/* Light shades, under dark text. They alternate with depth, so that rows stand apart. */
static uint8_t shade_of_function(const struct function *function, int depth)
{
    static const uint8_t shades[FILE_KIND_COUNT][2][4] = {
        [FILE_USER] = {{208, 209, 214, 173}, {215, 216, 221, 222}},
        [FILE_KERNEL] = {{140, 141, 176, 177}, {146, 147, 182, 183}},
        [FILE_JIT] = {{73, 74, 79, 80}, {115, 116, 117, 152}},
        [FILE_PYTHON] = {{71, 77, 107, 113}, {114, 149, 150, 151}},
        [FILE_MARK] = {{248, 248, 248, 248}, {251, 251, 251, 251}},
        [FILE_WAIT] = {{203, 204, 203, 204}, {203, 204, 203, 204}},
        [FILE_IDLE_WAIT] = {{109, 110, 109, 110}, {109, 110, 109, 110}},
    };

    return shades[function->is_pending ? FILE_MARK : function->kind][depth % 2]
                 [function->name_key >> 62];
}

static uint8_t grey_at(int depth)
{
    return depth % 2 ? 251 : 248;
}

/* Red for more and blue for less; deeper as the share doubles or halves. */
static uint8_t shade_of_change(const struct change *change)
{
    static const uint8_t shades[2][3] = {{153, 111, 75}, {217, 210, 203}};
    double kept = fmin(change->old_percent, change->new_percent) /
                  fmax(change->old_percent, change->new_percent);

    return shades[change->new_percent > change->old_percent][(kept < 0.8) + (kept < 0.5)];
}

static struct style style_of(const struct flame *flame, const struct box *box, uint8_t shade,
                             bool has_color)
{
    bool matches = !box->is_crowd && flame->matches.count &&
                   flame->matches.items[flame->tree.nodes.items[box->node].function];

    if (!has_color)
        return (struct style){.attributes = matches ? BOLD | UNDERLINE : 0};
    if (matches)
        return STYLE_MATCH;
    if (box->is_crowd)
        return STYLE_FAINT;
    return (struct style){.color = INK,
                          .background = flame->matches.count ? grey_at(box->depth) : shade};
}

static void draw_box(struct flame *flame, struct canvas *canvas, const struct box *box,
                     bool is_cursor)
{
    struct rect area = {flame->graph.x + box->x, flame->graph.y + box->depth - flame->top,
                        box->width, 1};
    struct pen pen = pen_at(canvas, area, 0);
    const struct function *function = call_function(&flame->tree, box->node);
    struct change change = flame->tree.old ? change_of(flame, box->node) : (struct change){0};
    uint8_t unchanged =
        flame->tree.old ? grey_at(box->depth) : shade_of_function(function, box->depth);
    uint8_t shade = change.share_differs ? shade_of_change(&change) : unchanged;
    struct style style = style_of(flame, box, shade, canvas->has_color);

    if (is_cursor) {
        style = STYLE_CURSOR;
        style.attributes |= BOLD;
    }
    if (box->is_crowd) {
        pen_repeat(&pen, style, L'░', box->width);
        return;
    }
    if (!canvas->has_color && box->width > 1) {
        struct pen last = pen_take_right(&pen, 1);

        pen_put(&last, style, ']');
        pen_put(&pen, style, '[');
    } else {
        pen_put(&pen, style, canvas->is_ascii || !canvas->has_color ? '|' : L'▏');
    }
    if (change.share_differs)
        pen_put(&pen, style, change.new_percent > change.old_percent ? L'▲' : L'▼');

    const char *name = box->node ? function->name : "all";
    char share[48];
    int share_width =
        snprintf(share, sizeof share, " %s%% ",
                 format_percent(profile_percent(flame->tree.profile,
                                                flame->tree.nodes.items[box->node].total.weight))
                     .text);

    if (text_width(name) + share_width < pen_room(&pen)) {
        struct pen right = pen_take_right(&pen, share_width);

        pen_text(&right, style, share);
    }
    pen_field(&pen, style, pen_room(&pen) > 2 || text_width(name) <= pen_room(&pen) ? name : "",
              pen_room(&pen), ALIGN_LEFT);
}

void flame_draw_graph(struct flame *flame, struct canvas *canvas)
{
    const struct box *cursor = flame_box_of(flame, flame->cursor);

    vec_each (box, &flame->boxes)
        if (box->depth >= flame->top && box->depth < flame->top + flame->graph.height)
            draw_box(flame, canvas, box, box == cursor);
}

/* What is not plain from the picture: its direction, and how much of it is out of view. */
static void draw_status(const struct flame *flame, struct pen *line)
{
    int below = vec_last(&flame->boxes)->depth + 1 - flame->top - flame->graph.height;
    char text[160] = "";
    char *end = text;

    if (flame->matches.count)
        end += sprintf(
            end, "  %s%% match",
            format_percent(profile_percent(flame->tree.profile, flame->matched_weight)).text);
    end = stpcpy(end, flame->is_inverted ? "  inverted" : "");
    end = stpcpy(end, flame->zoom ? "  zoomed" : "");
    if (flame->top > 0)
        end += sprintf(end, "  ▲%d", flame->top);
    if (below > 0)
        sprintf(end, "  ▼%d", below);

    struct pen pen = pen_take_right(line, text_width(text));

    pen_text(&pen, STYLE_ACCENT, text);
}

static void draw_figure(struct pen *pen, const char *label, const char *value, const char *unit)
{
    pen_text(pen, STYLE_FAINT, label);
    pen_printf(pen, STYLE_PLAIN, "%s%s", value, unit);
}

static void draw_change(struct flame *flame, struct pen *pen)
{
    struct change change = change_of(flame, flame->cursor);
    struct short_text (*format)(double) =
        flame->tree.profile->unit.is_time ? format_time : format_count;

    draw_figure(pen, "  was ", format_percent(change.old_percent).text, "%");
    if (change.share_differs)
        pen_printf(pen, change.new_percent > change.old_percent ? STYLE_BAD : STYLE_ACCENT, " %s",
                   format_signed(change.new_percent - change.old_percent).text);
    draw_figure(pen, "  cost ", format(change.old_rate).text, " → ");
    draw_figure(pen, "", format(change.new_rate).text, "/s");
    if (!change.share_differs && !change.rate_differs)
        pen_text(pen, STYLE_FAINT, "  within noise");
}

void flame_draw_details(struct flame *flame, struct canvas *canvas, struct rect area)
{
    const struct profile *profile = flame->tree.profile;
    const struct function *function = call_function(&flame->tree, flame->cursor);
    struct call_node node = flame->tree.nodes.items[flame->cursor];
    struct style style = theme_function(function);
    struct pen pen = pen_at(canvas, area, 0);

    draw_status(flame, &pen);
    style.attributes |= BOLD;
    pen_text(&pen, style, flame->cursor ? function->name : "all");
    pen_printf(&pen, STYLE_FAINT, "  %s", flame->cursor ? function->library : profile->unit.name);

    pen = pen_at(canvas, area, 1);
    draw_figure(&pen, "total ", format_percent(profile_percent(profile, node.total.weight)).text,
                "%");
    if (flame->tree.old) {
        draw_change(flame, &pen);
        return;
    }
    if (!flame->is_inverted)
        draw_figure(&pen, "  self ", format_percent(profile_percent(profile, node.self)).text, "%");
    if (node.parent)
        draw_figure(&pen, flame->is_inverted ? "  of its callee " : "  of its caller ",
                    format_percent(100 * (double)node.total.weight /
                                   (double)flame->tree.nodes.items[node.parent].total.weight)
                        .text,
                    "%");
    draw_figure(
        &pen, profile->unit.is_time ? "  time " : "  events ",
        (profile->unit.is_time ? format_time : format_count)((double)node.total.weight).text, "");
    draw_figure(&pen, "  samples ", format_count((double)node.total.count).text, "");
}
