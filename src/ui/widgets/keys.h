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

enum action {
    ACTION_NONE,
    ACTION_VIEW, /* input.code is its digit */
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_HOME,
    ACTION_END,
    ACTION_CLICK,
    ACTION_DOUBLE_CLICK, /* comes after its first click; ACTION_ENTER unless a view takes it */
    ACTION_WHEEL_UP,
    ACTION_WHEEL_DOWN,
    ACTION_ENTER,
    ACTION_BACK,
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_SORT_LEFT,
    ACTION_SORT_RIGHT,
    ACTION_INVERT,
    ACTION_SORT_BY_CPU,
    ACTION_SORT_BY_MEMORY,
    ACTION_SORT_BY_ID,
    ACTION_SEARCH,
    ACTION_MATCH, /* the search text has changed: go to a match, unless already on one */
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_FILTER,
    ACTION_GROUP,
    ACTION_EVENT,
    ACTION_SAMPLE_COLUMN,
    ACTION_SCREEN,
    ACTION_OFF_CPU,
    ACTION_FRAMES,
    ACTION_KERNEL,
    ACTION_COMMAND_LINES,
    ACTION_TREE,
    ACTION_ANNOTATE,
    ACTION_DOWNLOAD,
    ACTION_DETAILS,
    ACTION_PAUSE,
    ACTION_EARLIER,
    ACTION_LATER,
    ACTION_SHORTER,
    ACTION_LONGER,
    ACTION_BASELINE,
    ACTION_WRITE,
    ACTION_HELP,
    ACTION_QUIT,
};

struct key_input {
    enum action action;
    int code;
    int x; /* for the mouse: the cell, on the canvas */
    int y;
};

struct key_binding {
    int code;
    enum action action;
};

struct key_row {
    const char *section; /* set on the first row of each */
    const char *keys;    /* as a manual shows them, in ASCII */
    const char *hint;    /* on the key line, where that differs */
    const char *help;
    struct key_binding bindings[8];
};

/* Ends with a row that has no keys. */
extern const struct key_row key_rows[];

enum action key_action(int code);
