/* The real screen over known intervals, without a terminal: keys go in, and text comes out. */
#pragma once

#include "support/story.h"
#include "ui/shell/ui.h"

struct display {
    struct feed feed; /* live; it only keeps the request */
    struct collect_request request;
    struct screens screens;
    struct ui_config config;
    struct story story;
    struct ui ui;
    char *text;
    char *line;
};

/* 80 by 24, in UTF-8 and colour. */
struct display *display_new(int cpu_count);
void display_free(struct display *display);

/* As a cmocka fixture, with four CPUs. */
#define display_test(test) cmocka_unit_test_setup_teardown(test, display_set_up, display_tear_down)
int display_set_up(void **state);
int display_tear_down(void **state);

/* Ends the story's second, and gives it to the screen. */
void display_tell(struct display *display);

void display_resize(struct display *display, int width, int height);

/* Each character is a key, but for <Up> <Down> <Left> <Right> <PgUp> <PgDn> <Home> <End> <Enter>
 * <Esc> <Tab> and <BS>. Gives the screen's text, which lasts until the next call. */
const char *display_press(struct display *display, const char *keys);

/* Likewise, with a mouse code at the first place where `text` stands. */
const char *display_click(struct display *display, int code, const char *text);

/* The first line that holds `part`, and the line of the cursor. Each lasts until the next. */
const char *display_line(struct display *display, const char *part);
const char *display_cursor_line(struct display *display);
