#include "ui/present/format.h"

#include "base/alloc.h"
#include "base/clock.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

static struct short_text decimal(double value, int decimals, const char *unit)
{
    struct short_text out = {"-"};

    if (isfinite(value))
        snprintf(out.text, sizeof out.text, "%.*f%s", decimals, value, unit);
    return out;
}

struct short_text format_integer(double value)
{
    return decimal(value, 0, "");
}

struct short_text format_percent(double value)
{
    return decimal(value, fabs(value) < 999.95, "");
}

struct short_text format_ratio(double value)
{
    if (fabs(value) >= 999.5)
        return format_count(value);
    return decimal(value, (fabs(value) < 9.995) + (fabs(value) < 99.95), "");
}

static struct short_text scaled(double value, double step, const char *const units[7])
{
    size_t unit = 0;

    for (; fabs(value) >= 999.5 && unit < 6; unit++)
        value /= step;

    bool is_whole = !unit && value == round(value);

    return decimal(value, fabs(value) < 9.95 && !is_whole, units[unit]);
}

struct short_text format_count(double value)
{
    return scaled(value, 1000, (const char *const[]){"", "k", "M", "G", "T", "P", "E"});
}

struct short_text format_bytes(double value)
{
    return scaled(value, 1024, (const char *const[]){"B", "K", "M", "G", "T", "P", "E"});
}

struct short_text format_time(double ns)
{
    static const struct {
        const char *name;
        double ns;
        double limit;
    } units[] = {
        {" ns", 1, 999.5},  {" us", 1e3, 999.5},   {" ms", 1e6, 999.5},
        {" s", 1e9, 119.5}, {" min", 60e9, 119.5}, {" h", 3600e9, INFINITY},
    };
    size_t unit = 0;

    while (unit + 1 < LENGTH(units) && ns / units[unit].ns >= units[unit].limit)
        unit++;

    double value = ns / units[unit].ns;

    return decimal(value, value < 9.95 && lround(value * 10) % 10, units[unit].name);
}

struct short_text format_signed(double value)
{
    struct short_text out = {"-"};

    if (isfinite(value))
        snprintf(out.text, sizeof out.text, "%+.*f", fabs(value) < 99.95, value);
    return out;
}

struct short_text format_letter(double value)
{
    struct short_text out = {"-"};

    if (value > 0 && value < 128 && isalpha((int)value))
        out.text[0] = (char)value;
    return out;
}

struct short_text format_id(int32_t id)
{
    struct short_text out = {""};

    if (id >= 0)
        snprintf(out.text, sizeof out.text, " (%d)", id);
    return out;
}

struct short_text format_clock(uint64_t wall_ns)
{
    struct short_text out = {"-"};
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm parts;

    if (localtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%T", &parts);
    return out;
}
