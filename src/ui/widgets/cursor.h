/* A place in a list whose rows come, go and change order. */
#pragma once

#include "ui/widgets/canvas.h"
#include "ui/widgets/keys.h"

/* Zeroed, it rests on the top row; once moved, it follows its row's key. */
struct cursor {
    uint64_t key;
    bool follows;
    size_t index;
    size_t top;       /* the first row in view */
    struct rect area; /* where the rows were last drawn */
};

/* The rows, as they are now. */
struct list {
    const void *context;
    size_t count;
    uint64_t (*key)(const void *context, size_t index);
    bool (*matches)(const void *context, size_t index, const char *search); /* may be NULL */
};

/* Finds its row again, and scrolls so that it shows in `area`. Call before drawing the rows. */
void cursor_place(struct cursor *cursor, const struct list *list, struct rect area);

void cursor_move_to(struct cursor *cursor, const struct list *list, size_t index);

/* Takes moves, the wheel, searches, and a click on a row. False for anything else. */
bool cursor_handle(struct cursor *cursor, const struct list *list, const struct key_input *input,
                   const char *search);

/* Highlights its row, and shows a scroll bar just right of the area. Call after drawing them. */
void cursor_draw(const struct cursor *cursor, const struct list *list, struct canvas *canvas);
