#include "ui/widgets/graphs.h"

#include <math.h>

static double clamp(double fraction)
{
    return fmin(fmax(fraction, 0), 1);
}

void draw_bar(struct pen *pen, struct style style, double fraction, int width)
{
    struct pen bar = pen_take(pen, width);
    int eighths = (int)lround(clamp(fraction) * width * 8);

    pen_repeat(&bar, style, L'█', eighths / 8);
    if (eighths % 8)
        pen_put(&bar, style, L" ▏▎▍▌▋▊▉"[eighths % 8]);
}

void draw_meter(struct pen *pen, double fraction, int width)
{
    struct pen meter = pen_take(pen, width);
    long filled = lround(clamp(fraction) * width);

    for (int cell = 0; cell < width && !isnan(fraction); cell++) {
        if (cell < filled)
            pen_put(&meter, theme_heat((cell + 0.5) / width), L'■');
        else
            pen_put(&meter, STYLE_FRAME, L'·');
    }
}

/* The part of a column, `fraction` high, that falls in one of its lines; 0 is the lowest. */
static void draw_column_part(struct pen *pen, double fraction, int line, int lines)
{
    long eighths = lround(clamp(fraction) * lines * 8) - line * 8L;

    if (isnan(fraction) || (eighths <= 0 && line > 0))
        pen_take(pen, 1);
    else if (eighths <= 0)
        pen_put(pen, fraction > 0.005 ? theme_heat(0) : STYLE_FRAME, L'▁');
    else
        pen_put(pen, theme_heat(lines > 2 ? (line + 0.5) / lines : fraction),
                L" ▁▂▃▄▅▆▇█"[eighths < 8 ? eighths : 8]);
}

void draw_sparkline(struct pen *pen, const float *values, int count, double full)
{
    /* Short of the cell's top, so that the lines of neighbouring rows stay apart. */
    for (int i = 0; i < count; i++) {
        double fraction = clamp(values[i] / full);
        long level = lround(fraction * 6);

        if (isnan(values[i]))
            pen_take(pen, 1);
        else
            pen_put(pen, fraction > 0.005 ? theme_heat(fraction) : STYLE_FRAME, L"▁▂▃▄▅▆▇"[level]);
    }
}

void draw_graph(struct canvas *canvas, struct rect area, const float *values, double full)
{
    for (int line = 0; line < area.height; line++) {
        struct pen pen = pen_at(canvas, area, area.height - 1 - line);

        for (int i = 0; i < area.width; i++)
            draw_column_part(&pen, values[i] / full, line, area.height);
    }
}
