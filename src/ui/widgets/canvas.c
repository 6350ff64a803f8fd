#include "ui/widgets/canvas.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static const struct {
    const wchar_t *glyphs;
    wchar_t stand_in;
} stand_ins[] = {
    {L"─–−╌", '-'},  {L"│┃", '|'},   {L"╭╮╰╯├┤┬┴┼┌┐┘▸", '+'},
    {L"└", '`'},     {L"━▄▅▒", '='}, {L"█▉▊▋▌▇▆■", '#'},
    {L"▍▎▏▂▃", ':'}, {L"▁", '_'},    {L"·░", '.'},
    {L"…≈", '~'},    {L"‹←◀", '<'},  {L"›→▶", '>'},
    {L"▲↑", '^'},    {L"▼▾↓", 'v'},  {L"●◆•", '*'},
    {L"○", 'o'},     {L"×", 'x'},    {L"µ", 'u'},
    {L"Δ", 'd'},
};

static wchar_t ascii_for(wchar_t glyph)
{
    for (size_t i = 0; i < LENGTH(stand_ins); i++)
        if (wcschr(stand_ins[i].glyphs, glyph))
            return stand_ins[i].stand_in;
    return '?';
}

void canvas_init(struct canvas *canvas, bool is_ascii, bool has_color)
{
    *canvas = (struct canvas){
        .is_ascii = is_ascii,
        .has_color = has_color,
        .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0),
    };
    uselocale(canvas->utf8);
}

void canvas_fini(struct canvas *canvas)
{
    uselocale(LC_GLOBAL_LOCALE);
    if (canvas->utf8)
        freelocale(canvas->utf8);
    free(canvas->cells);
}

void canvas_resize(struct canvas *canvas, int width, int height)
{
    canvas->width = MAX(width, 0);
    canvas->height = MAX(height, 0);
    canvas->cells = xreallocarray(canvas->cells, (size_t)canvas->width * (size_t)canvas->height,
                                  sizeof *canvas->cells);
    canvas_clear(canvas);
}

void canvas_clear(struct canvas *canvas)
{
    struct cell *end = canvas->cells + canvas->width * canvas->height;

    for (struct cell *cell = canvas->cells; cell < end; cell++)
        *cell = (struct cell){.character = ' '};
}

void canvas_restyle(struct canvas *canvas, struct rect area, struct style style)
{
    for (int line = 0; line < area.height; line++) {
        for (struct pen pen = pen_at(canvas, area, line); pen.x < pen.end; pen.x++) {
            struct style *old = &canvas->cells[pen.y * canvas->width + pen.x].style;
            wchar_t glyph = canvas->cells[pen.y * canvas->width + pen.x].character;
            bool is_picture = (glyph >= L'▀' && glyph <= L'■') || glyph == L'━';

            *old = (struct style){is_picture ? old->color : style.color, style.background,
                                  old->attributes | style.attributes};
        }
    }
}

struct rect rect_take_top(struct rect *area, int height)
{
    struct rect top = {area->x, area->y, area->width, MAX(MIN(height, area->height), 0)};

    area->y += top.height;
    area->height -= top.height;
    return top;
}

struct rect rect_take_bottom(struct rect *area, int height)
{
    height = MAX(MIN(height, area->height), 0);
    area->height -= height;
    return (struct rect){area->x, area->y + area->height, area->width, height};
}

struct pen pen_at(struct canvas *canvas, struct rect area, int line)
{
    struct pen pen = {canvas, MAX(area.x, 0), area.y + line,
                      MIN(area.x + area.width, canvas->width)};

    if (line < 0 || line >= area.height || pen.y < 0 || pen.y >= canvas->height)
        pen.end = pen.x;
    return pen;
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = *pen;

    pen->x += MAX(MIN(width, pen_room(pen)), 0);
    part.end = pen->x;
    return part;
}

struct pen pen_take_right(struct pen *pen, int width)
{
    struct pen part = *pen;

    pen->end -= MAX(MIN(width, pen_room(pen)), 0);
    part.x = pen->end;
    return part;
}

static void set_cell(struct pen *pen, struct style style, wchar_t character)
{
    struct cell *cell = &pen->canvas->cells[pen->y * pen->canvas->width + pen->x];

    /* Half of a wide character cannot stay. */
    if (character && !cell->character && pen->x > 0)
        cell[-1].character = ' ';
    if (cell->character && pen->x + 1 < pen->canvas->width && !cell[1].character)
        cell[1].character = ' ';
    *cell = (struct cell){character, style};
    pen->x++;
}

void pen_put(struct pen *pen, struct style style, wchar_t character)
{
    int width = character_width(character);

    if (!width || width > pen_room(pen))
        return;
    if (character >= 0x80 && pen->canvas->is_ascii)
        character = ascii_for(character);
    set_cell(pen, style, character);
    if (width > 1)
        set_cell(pen, style, pen->canvas->is_ascii ? '?' : 0);
}

void pen_repeat(struct pen *pen, struct style style, wchar_t character, int count)
{
    if (character >= 0x80 && pen->canvas->is_ascii)
        character = ascii_for(character);
    for (count = MIN(count, pen_room(pen)); count > 0; count--)
        set_cell(pen, style, character);
}

void pen_text(struct pen *pen, struct style style, const char *text)
{
    int room = pen_room(pen);
    size_t size = strlen(text);
    bool is_truncated = size > (size_t)room && text_fit(text, room) < size;
    const char *end = text + (is_truncated ? text_fit(text, room - 1) : size);

    while (text < end)
        pen_put(pen, style, text_next(&text));
    if (is_truncated) {
        pen_put(pen, style, L'…');
        pen_repeat(pen, style, ' ', pen_room(pen));
    }
}

void pen_text_tail(struct pen *pen, struct style style, const char *text)
{
    int excess = text_width(text) - pen_room(pen);

    if (excess > 0) {
        pen_put(pen, style, L'…');
        while (*text && excess >= 0)
            excess -= character_width(text_next(&text));
    }
    pen_text(pen, style, text);
}

void pen_printf(struct pen *pen, struct style style, const char *format, ...)
{
    va_list arguments;
    char text[2048];

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_field(struct pen *pen, struct style style, const char *text, int width,
               enum alignment alignment)
{
    struct pen field = pen_take(pen, width);

    if (alignment == ALIGN_RIGHT)
        pen_repeat(&field, style, ' ', pen_room(&field) - text_width(text));
    pen_text(&field, style, text);
    pen_repeat(&field, style, ' ', pen_room(&field));
}
