/* How busy each CPU is: a meter each where they fit, or else a cell each. */
#include "ui/shell/parts.h"
#include "ui/widgets/graphs.h"

#include <math.h>
#include <sys/param.h>

#define METER_WIDTH 15 /* at the least, with its number, figure and gap */
#define LABEL_WIDTH 4
#define BLOCK 8 /* cells between gaps */

static double busy_percent(const struct cpu_row *row)
{
    return row->is_offline ? NAN : cpu_figure(row->value, CPU_BUSY_NS);
}

static int cells_a_line(int width)
{
    int blocks = MAX((width - LABEL_WIDTH) / (BLOCK + 1), 1);

    /* A power of two, so that lines start at round numbers. */
    return BLOCK << (31 - __builtin_clz((unsigned)blocks));
}

int meters_capacity(int width, int height)
{
    return cells_a_line(width) * height;
}

static void draw_one(struct pen pen, const struct cpu_row *row, int digits, bool is_in_focus)
{
    double busy = busy_percent(row);

    pen_printf(&pen, is_in_focus ? STYLE_STRONG : STYLE_FAINT, "%*d ", digits, row->group);
    if (isnan(busy)) {
        pen_text(&pen, STYLE_FAINT, row->is_offline ? "off" : "-");
        return;
    }
    draw_meter(&pen, busy / 100, pen_room(&pen) - 5);
    pen_printf(&pen, is_in_focus ? STYLE_PLAIN : STYLE_FAINT, "%4.0f%%", busy);
}

/* Past the capacity, a cell shows the busiest of several CPUs. */
static void draw_cells(struct canvas *canvas, struct rect area, const struct cpu_table *cpus)
{
    size_t capacity = (size_t)meters_capacity(area.width, area.height);
    size_t each = (cpus->rows.count + capacity - 1) / capacity;
    size_t at = 0;

    for (int line = 0; at < cpus->rows.count; line++) {
        struct pen pen = pen_at(canvas, area, line);

        pen_printf(&pen, STYLE_FAINT, "%*d", LABEL_WIDTH, cpus->rows.items[at].group);
        for (int cell = 0; cell < cells_a_line(area.width) && at < cpus->rows.count; cell++) {
            float busiest = NAN;

            for (size_t end = MIN(at + each, cpus->rows.count); at < end; at++)
                busiest = fmaxf(busiest, (float)busy_percent(&cpus->rows.items[at]));
            pen_take(&pen, cell % BLOCK == 0);
            if (isnan(busiest))
                pen_put(&pen, STYLE_FAINT, L'×');
            else
                draw_sparkline(&pen, &busiest, 1, 100);
        }
    }
}

/* Where the time of all CPUs together went. */
static void draw_modes(struct pen pen, const struct cpu_table *cpus)
{
    static const struct {
        const char *name;
        enum cpu_value value;
    } modes[] = {{"usr", CPU_USER_NS},
                 {"sys", CPU_SYSTEM_NS},
                 {"iow", CPU_IOWAIT_NS},
                 {"steal", CPU_STEAL_NS}};
    int64_t sums[CPU_VALUE_COUNT];

    values_clear(sums, CPU_VALUE_COUNT);
    vec_each (row, &cpus->rows)
        values_join(ENTITY_CPU, sums, row->value, row == cpus->rows.items, false);
    for (size_t i = 0; i < LENGTH(modes); i++) {
        double percent = cpu_figure(sums, modes[i].value);

        if (isnan(percent) || pen_room(&pen) < text_width(modes[i].name) + 4)
            continue;
        pen_printf(&pen, STYLE_FAINT, "%s ", modes[i].name);
        pen_printf(&pen, STYLE_PLAIN, "%.0f%%", percent);
        pen_take(&pen, 2);
    }
}

void meters_draw(struct canvas *canvas, struct rect area, const struct cpu_table *cpus,
                 const struct focus *focus)
{
    int count = (int)cpus->rows.count;

    if (!count || area.height <= 0)
        return;

    int columns = (count + area.height - 1) / area.height;
    int lines = (count + columns - 1) / columns;
    int width = (area.width + 2) / columns;
    int digits = text_width(format_integer(vec_last(&cpus->rows)->group).text);

    if (width < METER_WIDTH - 2 + digits) {
        draw_cells(canvas, area, cpus);
        return;
    }
    if (lines < area.height)
        draw_modes(pen_at(canvas, area, area.height - 1), cpus);
    for (int i = 0; i < count; i++) {
        struct pen pen = pen_at(canvas, area, i % lines);

        pen_take(&pen, i / lines * width);
        draw_one(pen_take(&pen, width - 2), &cpus->rows.items[i], digits,
                 focus_has_cpu(focus, cpus->rows.items[i].group));
    }
}
