#include "ui/widgets/change.h"

#include "ui/present/format.h"
#include "ui/widgets/theme.h"

#include <math.h>
#include <stdio.h>

double share_change(struct change change)
{
    double points = change.new_percent - change.old_percent;

    return change.share_differs || isnan(points) ? points : 0;
}

double cost_change(struct change change)
{
    return change.rate_differs ? change.new_rate - change.old_rate : 0;
}

static void draw_change(struct pen *pen, double amount, const char *text)
{
    struct style style = amount > 0 ? STYLE_BAD : amount < 0 ? STYLE_GOOD : STYLE_FAINT;

    pen_field(pen, style, amount == 0 ? "≈" : text, pen_room(pen), ALIGN_RIGHT);
}

void draw_share_change(struct pen *pen, double points)
{
    draw_change(pen, points, format_signed(points).text);
}

void draw_cost_change(struct pen *pen, double rate, struct unit unit)
{
    char text[48];

    snprintf(text, sizeof text, "%c%s/s", rate < 0 ? '-' : '+',
             (unit.is_time ? format_time : format_count)(fabs(rate)).text);
    draw_change(pen, rate, text);
}
