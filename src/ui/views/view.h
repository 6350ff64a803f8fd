/* What a view is, and all that it may ask of the screen around it. */
#pragma once

#include "model/feed.h"
#include "model/query/compare.h"
#include "ui/present/columns.h"
#include "ui/widgets/keys.h"
#include "ui/widgets/theme.h"

struct ui;
struct page;

/* In the order of their tabs and digits. */
enum view_id {
    VIEW_CPUS,
    VIEW_THREADS,
    VIEW_FUNCTIONS,
    VIEW_CHAINS,
    VIEW_FLAME,
    VIEW_TIMELINE,
    VIEW_ANNOTATE, /* has no tab: `a` leads to it */
    VIEW_COUNT,
};

#define LABEL_SIZE 96

/* What the cursor is on. The lower pane, `a` and `i` work on it. */
struct selection {
    struct focus focus;     /* comes filled in with the scope's: narrow it */
    uint64_t function_key;  /* the row's function, or 0 */
    uint32_t process;       /* the row's process, or 0 */
    char label[LABEL_SIZE]; /* "" for all that is in focus */
};

/* For the key line. The key table says which keys stand before the word. */
struct hint {
    enum action action;
    const char *word;
};

/*
 * Each level of drill-down gives a view a zeroed state of its own. Keep keys in it, and keep query
 * results only under ui_stamp(). A frame is drawn after every input, so handle() finds the state as
 * draw() left it, under the same stamp. All but `title`, `hints`, `state_size` and `draw` may be
 * left out.
 */
struct view {
    const char *title;
    const struct hint *hints; /* most useful first; ends with one that has no word */
    size_t state_size;
    bool has_pane;      /* the hot callchains of the selection stand below it */
    bool filters_names; /* the filter is typed for its functions, not for threads */
    bool needs_stacks;  /* when there are none, the reason is drawn in its place */

    void (*draw)(struct ui *ui, void *state, struct canvas *canvas, struct rect area);

    /* Sees each key first, the mouse's only inside its area. True if it took it. */
    bool (*handle)(struct ui *ui, void *state, const struct key_input *input);

    /* How many lines it needs, as last drawn. The pane gets those that it does not. */
    int (*lines)(const void *state);

    void (*select)(struct ui *ui, void *state, struct selection *selection);

    /* Adds to the request, after each frame. It is sent when it has changed. */
    void (*request)(struct ui *ui, void *state, struct collect_request *request);

    /* Adds to the help what its columns and marks mean (ui/widgets/page.h). */
    void (*explain)(const void *state, struct page *page);

    void (*fini)(void *state);
};

extern const struct view *const views[VIEW_COUNT];

/* The focus and the window. The span may be empty. */
const struct scope *ui_scope(const struct ui *ui);

/* Never 0. Changes whenever the model, the baseline, the focus or the window does. */
uint64_t ui_stamp(const struct ui *ui);

/* The scope's profile, queried once for each stamp. */
struct profile *ui_profile(struct ui *ui);

/* The same focus in the baseline; NULL if none is marked. */
const struct profile *ui_old_profile(struct ui *ui);

/* The scope that the baseline is queried with. Its span is empty if none is marked. */
const struct scope *ui_baseline_scope(struct ui *ui);

/* The focus over so many intervals up to the window's end, or over the window if that is longer. */
struct scope ui_recent_scope(const struct ui *ui, size_t intervals);

/* What holds in every view and level. The stamp changes with it. */
struct settings {
    struct counter_choice counters;
    const char *sort; /* -s, or NULL */
    bool shows_args;
    char name_filter[128]; /* part of a function's name */
};

const struct settings *ui_settings(const struct ui *ui);

/* The function that this level was opened on, as by `a`; or 0. */
uint64_t ui_function_key(const struct ui *ui);

/* Whether there is a collector to hear requests. */
bool ui_is_live(const struct ui *ui);

/* The text after `/`; "" if there is none. */
const char *ui_search(const struct ui *ui);
bool ui_matches(const struct ui *ui, const char *text);

struct selection ui_selection(struct ui *ui);

/* Drills down to a view of the selection, whose label goes into the breadcrumb. */
void ui_drill(struct ui *ui, enum view_id view);

/*
 * Drills into a function: its callers and callees. A folded kernel step is opened, under `caller`
 * unless that is NULL, and so are the folded idle waits.
 */
void ui_open_function(struct ui *ui, const struct function *function,
                      const struct function *caller);

/* Drills into a function's source and instructions, or says why it has none. */
void ui_annotate(struct ui *ui, const struct function *function);

/*
 * Ask before slow work that the frame can do without. True if it answers a key over a long window:
 * another frame then follows as soon as no key is waiting.
 */
bool ui_put_off(struct ui *ui);

/* Weighs stacks by the column's event, or says why it cannot. A second time undoes it. */
void ui_sample_column(struct ui *ui, const struct column *column);

/* Stops the window from following the present. May change the stamp. */
void ui_pause(struct ui *ui);

/* Shows a message until the next key. */
void ui_say(struct ui *ui, const char *format, ...) PRINTF_LIKE(2);
