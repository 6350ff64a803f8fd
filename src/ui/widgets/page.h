/* Text to read: headings, and entries whose text wraps beside their label. */
#pragma once

#include "base/vec.h"
#include "ui/widgets/canvas.h"

struct page_entry {
    char *label; /* NULL for text across the page */
    char *text;
    struct style style;
};

/* A zeroed one is empty. */
struct page {
    VEC(struct page_entry) entries;
};

void page_heading(struct page *page, const char *title);
void page_entry(struct page *page, const char *label, const char *format, ...) PRINTF_LIKE(3);
void page_text(struct page *page, struct style style, const char *text);
void page_fini(struct page *page);

/* Draws it from its line `top` on. Gives how many lines it has in all. */
int page_draw(const struct page *page, struct canvas *canvas, struct rect area, int top);

/* Wraps text at spaces and '\n', from the area's `line` on, which may lie above it. Likewise. */
int draw_paragraph(struct canvas *canvas, struct rect area, int line, struct style style,
                   const char *text);
