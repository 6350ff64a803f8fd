/* What each key asks for. One table feeds the screen, its help and the manual page. */
#pragma once

#include <stddef.h>

/* A key is a character, or one of these. */
enum {
    CODE_UP = 0x110000,
    CODE_DOWN,
    CODE_LEFT,
    CODE_RIGHT,
    CODE_PAGE_UP,
    CODE_PAGE_DOWN,
    CODE_HOME,
    CODE_END,
    CODE_BACK_TAB,
    CODE_F1,
    CODE_F3,
    CODE_F10,
    CODE_CLICK,
    CODE_DOUBLE_CLICK,
    CODE_WHEEL_UP,
    CODE_WHEEL_DOWN,
};

#define CODE_ENTER '\n'
#define CODE_ESCAPE 0x1b
#define CODE_BACKSPACE 0x7f

enum request {
    REQUEST_NONE,
    REQUEST_VIEW, /* input.code is its digit */
    REQUEST_NEXT_VIEW,
    REQUEST_PREVIOUS_VIEW,
    REQUEST_UP,
    REQUEST_DOWN,
    REQUEST_LEFT,
    REQUEST_RIGHT,
    REQUEST_PAGE_UP,
    REQUEST_PAGE_DOWN,
    REQUEST_HOME,
    REQUEST_END,
    REQUEST_CLICK,
    REQUEST_DOUBLE_CLICK, /* comes after its first click; REQUEST_ENTER unless a view takes it */
    REQUEST_WHEEL_UP,
    REQUEST_WHEEL_DOWN,
    REQUEST_ENTER,
    REQUEST_BACK,
    REQUEST_ZOOM_IN,
    REQUEST_ZOOM_OUT,
    REQUEST_SORT_LEFT,
    REQUEST_SORT_RIGHT,
    REQUEST_INVERT,
    REQUEST_SORT_BY_CPU,
    REQUEST_SORT_BY_MEMORY,
    REQUEST_SORT_BY_ID,
    REQUEST_SEARCH,
    REQUEST_MATCH, /* the search text has changed: go to a match, unless already on one */
    REQUEST_NEXT_MATCH,
    REQUEST_PREVIOUS_MATCH,
    REQUEST_FILTER,
    REQUEST_GROUP,
    REQUEST_EVENT,
    REQUEST_SCREEN,
    REQUEST_OFF_CPU,
    REQUEST_FRAMES,
    REQUEST_KERNEL,
    REQUEST_COMMAND_LINES,
    REQUEST_TREE,
    REQUEST_ANNOTATE,
    REQUEST_DETAILS,
    REQUEST_PAUSE,
    REQUEST_EARLIER,
    REQUEST_LATER,
    REQUEST_SHORTER,
    REQUEST_LONGER,
    REQUEST_BASELINE,
    REQUEST_WRITE,
    REQUEST_HELP,
    REQUEST_QUIT,
};

struct input {
    enum request request;
    int code;
    int x; /* for the mouse: the cell, on the canvas */
    int y;
};

struct binding {
    int code;
    enum request request;
};

struct key_row {
    const char *section; /* set on the first row of each */
    const char *keys;    /* as a manual shows them, in ASCII */
    const char *help;
    struct binding bindings[8];
};

/* Ends with a row that has no keys. */
extern const struct key_row key_rows[];

enum request key_request(int code);
