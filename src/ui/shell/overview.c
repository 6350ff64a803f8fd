/* The top of the screen: the focus's load over all the history, where the window lies, and meters.
 */
#include "base/hash.h"
#include "model/query/series.h"
#include "ui/shell/parts.h"
#include "ui/widgets/graphs.h"

#include <math.h>
#include <sys/param.h>

#define GAP 3
#define FILLING_INTERVALS 20 /* so many fill the graph's width; more are squeezed into it */

static const struct cpu_table *cpus_of(struct ui *ui)
{
    struct overview *overview = &ui->overview;

    if (overview->stamp != ui->stamp) {
        /* No thread has this key, so no time goes on finding the busiest. */
        struct focus machine = {.thread_key = UINT64_MAX};
        bool has_figures = false;

        cpu_table_fini(&overview->cpus);
        cpus_query(&overview->cpus, &(struct scope){&ui->model, ui->scope.span, &machine}, BY_CPU);
        vec_each (row, &overview->cpus.rows)
            has_figures |= row->value[CPU_BUSY_NS] != MISSING;
        if (!has_figures)
            overview->cpus.rows.count = 0;
        overview->stamp = ui->stamp;
    }
    return &overview->cpus;
}

static int side_width(const struct cpu_table *cpus, int width)
{
    return !cpus->rows.count ? 0 : cpus->rows.count <= 3 ? width / 3 : width * 11 / 20;
}

static int usual_height(int screen_height)
{
    return screen_height < 14 ? 0 : screen_height < 22 ? 2 : MIN(screen_height / 8, 8);
}

/* Meters that do not fit beside the graph go above it, and leave it two lines. */
static bool is_stacked(struct ui *ui, int width)
{
    const struct cpu_table *cpus = cpus_of(ui);
    int height = usual_height(ui->canvas.height);

    return height > 2 && (int)cpus->rows.count > meters_capacity(side_width(cpus, width), height);
}

int overview_height(struct ui *ui, int width)
{
    int a_line = meters_capacity(width, 1);
    int height = usual_height(ui->canvas.height);

    if (!is_stacked(ui, width))
        return MIN(height, MAX((int)cpus_of(ui)->rows.count + 1, 5));
    return 2 + MIN(((int)cpus_of(ui)->rows.count + a_line - 1) / a_line, height + 1);
}

static int column_of(const struct ui *ui, uint64_t time_ns)
{
    struct span all = history_all(&ui->model.history);
    double part = ((double)time_ns - (double)span_start_ns(all)) /
                  ((double)span_end_ns(all) - (double)span_start_ns(all));

    return (int)lround(fmin(fmax(part, 0), 1) * ui->overview.strip.width);
}

/* Marks a stretch of time on the axis, one cell long at the least. */
static void mark(struct ui *ui, struct rect axis, uint64_t from_ns, uint64_t to_ns,
                 struct style style, wchar_t glyph)
{
    struct rect strip = ui->overview.strip;
    int from = MIN(column_of(ui, from_ns), strip.width - 1);
    struct pen pen = pen_at(&ui->canvas, axis, 0);

    pen_take(&pen, strip.x - axis.x + from);
    pen_repeat(&pen, style, glyph, MAX(column_of(ui, to_ns) - from, 1));
}

static void draw_axis(struct ui *ui, struct rect axis)
{
    const struct interval *baseline = ui->model.baseline;
    struct span all = history_all(&ui->model.history);
    struct pen pen = pen_at(&ui->canvas, axis, 0);

    pen_printf(&pen, STYLE_FAINT, "%s held ",
               format_time((double)(span_end_ns(all) - span_start_ns(all))).text);
    pen_repeat(&pen, STYLE_FRAME, L'─', axis.width);
    if (baseline && baseline->end_ns > span_start_ns(all))
        mark(ui, axis, baseline->start_ns, baseline->end_ns, STYLE_KERNEL, L'◆');
    mark(ui, axis, span_start_ns(ui->scope.span), span_end_ns(ui->scope.span),
         ui->window.end_ns ? STYLE_KEY : STYLE_ACCENT, L'━');
}

static void draw_load(struct ui *ui, struct rect area)
{
    struct overview *overview = &ui->overview;
    struct span all = history_all(&ui->model.history);
    /* The axis begins with its label, which no mark may cover. */
    int room = MAX(area.width - (int)sizeof "119 min held", 0);
    int points = (int)MIN(all.count * (size_t)(1 + room / FILLING_INTERVALS), (size_t)room);
    uint64_t stamp = hash_pair(id_pair((uint32_t)ui->model.interval_total, (uint32_t)points),
                               hash_bytes(&ui->focus, sizeof ui->focus));
    double peak = 0;

    overview->strip = (struct rect){area.x + area.width - points, area.y, points, area.height};
    if (!points || area.height < 2)
        return;
    if (overview->load_stamp != stamp) {
        vec_resize(&overview->load, (size_t)points);
        series_of_focus(&(struct scope){&ui->model, all, &ui->focus}, (size_t)points,
                        overview->load.items);
        overview->load_stamp = stamp;
    }
    vec_each (value, &overview->load)
        peak = fmax(peak, *value);

    double full = 100 * fmax(ceil(peak / 100 - 0.05), 1);
    struct rect graph = overview->strip;
    struct pen scale = pen_at(&ui->canvas, area, 0);

    graph.height--;
    pen_printf(&scale, STYLE_FAINT, "%.0f%% CPU", full);
    draw_graph(&ui->canvas, graph, overview->load.items, full);
    draw_axis(ui, rect_take_bottom(&area, 1));
}

void overview_draw(struct ui *ui, struct rect area)
{
    const struct cpu_table *cpus = cpus_of(ui);
    int width = side_width(cpus, area.width);
    struct rect meters = {area.x, area.y, width, area.height};

    if (is_stacked(ui, area.width)) {
        meters = rect_take_top(&area, area.height - 2);
    } else if (width) {
        area.x += width + GAP;
        area.width -= width + GAP;
    }
    meters_draw(&ui->canvas, meters, cpus, &ui->focus);
    draw_load(ui, area);
}

void overview_click(struct ui *ui, int x, int y)
{
    struct rect strip = ui->overview.strip;
    struct span all = history_all(&ui->model.history);
    double length_ns = (double)(span_end_ns(all) - span_start_ns(all));

    if (rect_has(strip, x, y))
        window_jump(&ui->window, &ui->model,
                    span_start_ns(all) + (uint64_t)(length_ns * (x - strip.x + 0.5) / strip.width));
}
