#include "ui/widgets/page.h"

#include "ui/widgets/theme.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#define LABEL_WIDTH 16

void page_text(struct page *page, struct style style, const char *text)
{
    vec_push(&page->entries, (struct page_entry){.text = xstrdup(text), .style = style});
}

void page_heading(struct page *page, const char *title)
{
    if (page->entries.count)
        page_text(page, STYLE_PLAIN, "");
    page_text(page, STYLE_TITLE, title);
}

void page_entry(struct page *page, const char *label, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    vec_push(&page->entries,
             (struct page_entry){.label = xstrdup(label), .text = must(length < 0 ? NULL : text)});
}

void page_fini(struct page *page)
{
    vec_each (entry, &page->entries) {
        free(entry->label);
        free(entry->text);
    }
    vec_free(&page->entries);
}

/* The bytes of the first line. Never 0 unless that line is empty. */
static size_t first_line(const char *text, int width)
{
    size_t whole = strcspn(text, "\n");
    size_t size = text_fit(text, MAX(width, 2));
    const char *space = size < whole ? memrchr(text, ' ', size + 1) : NULL;

    return space && space > text ? (size_t)(space - text) : MIN(size, whole);
}

int draw_paragraph(struct canvas *canvas, struct rect area, int line, struct style style,
                   const char *text)
{
    int count = 0;

    do {
        struct pen pen = pen_at(canvas, area, line + count++);
        size_t size = first_line(text, area.width);

        if (pen_room(&pen))
            pen_printf(&pen, style, "%.*s", (int)size, text);
        text += size + (text[size] == ' ' || text[size] == '\n');
    } while (*text);
    return count;
}

int page_draw(const struct page *page, struct canvas *canvas, struct rect area, int top)
{
    int line = -top;

    vec_each (entry, &page->entries) {
        struct rect beside = area;

        if (entry->label) {
            struct pen pen = pen_at(canvas, area, line);

            pen_printf(&pen, STYLE_STRONG, " %s", entry->label);
            line += text_width(entry->label) + 2 > LABEL_WIDTH;
            beside.x += LABEL_WIDTH;
            beside.width -= LABEL_WIDTH;
        }
        line += draw_paragraph(canvas, beside, line, entry->style, entry->text);
    }
    return line + top;
}
