/* The terminal, through curses. There is one, and however the program ends it is restored. */
#pragma once

#include "base/error.h"
#include "ui/widgets/canvas.h"

#include <stdio.h>

struct terminal {
    int key_fd;    /* polls readable when a key may have come */
    int signal_fd; /* likewise, when terminal_attend() has work */
    struct screen *curses;
    FILE *input;
    struct cell *shown; /* what curses holds */
    bool has_color;
    uint64_t click_ns;
    int click_x;
    int click_y;
};

/* Stops the process while it is in the background. False if `quit_fd` became readable there. */
bool terminal_await_foreground(int quit_fd);

/* Also initialises the canvas, to the terminal's size and means. 0 or -1. */
int terminal_open(struct terminal *terminal, struct canvas *canvas, struct error *error);
void terminal_close(struct terminal *terminal);

/*
 * Follows a resize, a suspend or a resume. The canvas must be drawn again, unless it gives false,
 * as terminal_await_foreground() does.
 */
bool terminal_attend(struct terminal *terminal, struct canvas *canvas, int quit_fd);

/* The next key's code (ui/widgets/keys.h), or 0 if none is waiting. */
int terminal_read(struct terminal *terminal, int *x, int *y);

/* Whether the input has ended for good. Ask when key_fd has polled readable. */
bool terminal_is_gone(const struct terminal *terminal);

void terminal_show(struct terminal *terminal, const struct canvas *canvas);
