/*
 * The grid of cells that everything is drawn on, and the pen that writes a line of it. Write any
 * glyph in UTF-8: where the terminal has only ASCII, the canvas puts a stand-in one cell wide.
 */
#pragma once

#include "base/alloc.h"
#include "ui/present/text_width.h"

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <wchar.h>

struct rect {
    int x;
    int y;
    int width; /* either may be 0 or less: nothing is drawn then */
    int height;
};

enum {
    BOLD = 1 << 0,
    UNDERLINE = 1 << 1,
    REVERSE = 1 << 2,
};

/*
 * Colours are xterm's, 16 to 255, and 0 is the terminal's own. With eight colours the nearest is
 * used; with none, a background becomes reverse video.
 */
struct style {
    uint8_t color;
    uint8_t background;
    uint16_t attributes;
};

struct cell {
    wchar_t character; /* 0 in the second cell of a wide one */
    struct style style;
};

struct canvas {
    int width;
    int height;
    struct cell *cells;
    bool is_ascii;
    bool has_color;
    locale_t utf8;
};

/* Makes the calling thread read text as UTF-8, whatever its locale, until canvas_fini(). */
void canvas_init(struct canvas *canvas, bool is_ascii, bool has_color);
void canvas_fini(struct canvas *canvas);

/* Both leave it blank. */
void canvas_resize(struct canvas *canvas, int width, int height);
void canvas_clear(struct canvas *canvas);

/* Gives every cell the style's colours, and adds its attributes. Bars keep their own colour. */
void canvas_restyle(struct canvas *canvas, struct rect area, struct style style);

static inline bool rect_has(struct rect rect, int x, int y)
{
    return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}

/* Without its first and last column. */
static inline struct rect rect_padded(struct rect area)
{
    return (struct rect){area.x + 1, area.y, area.width - 2, area.height};
}

/* Each takes up to so many lines off an area, and returns them. */
struct rect rect_take_top(struct rect *area, int height);
struct rect rect_take_bottom(struct rect *area, int height);

/* Writes from left to right. Nothing is drawn at `end` or beyond, or off the canvas. */
struct pen {
    struct canvas *canvas;
    int x;
    int y;
    int end;
};

/* At the start of one of the area's lines. A line outside the area gives a pen without room. */
struct pen pen_at(struct canvas *canvas, struct rect area, int line);

static inline int pen_room(const struct pen *pen)
{
    return pen->end > pen->x ? pen->end - pen->x : 0;
}

/* Each splits off a pen for up to `width` cells: the next ones, or the last ones. */
struct pen pen_take(struct pen *pen, int width);
struct pen pen_take_right(struct pen *pen, int width);

/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, struct style style, const char *text);
void pen_printf(struct pen *pen, struct style style, const char *format, ...) PRINTF_LIKE(3);

/* Likewise, but it is the start that gives way. */
void pen_text_tail(struct pen *pen, struct style style, const char *text);

enum alignment {
    ALIGN_LEFT,
    ALIGN_RIGHT,
};

/* Fills exactly `width` cells, padding with blanks in the same style. */
void pen_field(struct pen *pen, struct style style, const char *text, int width,
               enum alignment alignment);

void pen_put(struct pen *pen, struct style style, wchar_t character);
void pen_repeat(struct pen *pen, struct style style, wchar_t character, int count);
