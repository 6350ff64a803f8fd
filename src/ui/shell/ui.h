/* The screen without its terminal: keys and updates go in, and a canvas comes out. */
#pragma once

#include "ui/present/config.h"
#include "ui/shell/window.h"
#include "ui/views/view.h"
#include "ui/widgets/outline.h"
#include "ui/widgets/page.h"

/* One step of drill-down. */
struct level {
    struct focus focus;
    uint64_t function_key;
    char label[LABEL_SIZE];
    enum view_id view;
    void *states[VIEW_COUNT];
};

/* An event to sample, or another way to weigh the samples. */
struct prompt_choice {
    char *name;
    enum weighting weighting;
};

/* A line being typed. */
struct prompt {
    const struct prompt_kind *kind; /* NULL if there is none */
    char text[256];
    VEC(struct prompt_choice) choices;
    int chosen; /* among those that match the text; -1 for the text itself */
};

/* A page that covers the view. */
struct page_reader {
    void (*write)(struct ui *ui, struct page *page); /* NULL if there is none */
    const char *title;
    int top;
    int height;
};

enum pane_form {
    PANE_AS_FITS,
    PANE_CHAINS,
    PANE_TREE,
};

struct pane {
    enum pane_form form;
    bool shows_tree;
    uint64_t stamp;
    struct profile profile;
    struct profile old;
    struct outline outline;

    char advice[512]; /* on a file that lacks symbols, or "" */

    uint64_t stall_stamp;
    char stall[256];
};

/* The picture of the load over the whole history, and the meters. */
struct overview {
    uint64_t stamp;
    struct cpu_table cpus;
    uint64_t load_stamp;
    VEC(float) load;
    struct rect strip; /* the cells that stand for the history */
};

/* A click there is a press of the key. */
struct hotspot {
    struct rect area;
    int code;
};

struct ui {
    const struct ui_config *config;
    struct feed *feed;
    struct model model;
    struct canvas canvas;
    bool is_done;
    bool is_answering; /* the frame being drawn answers a key */
    bool owes_frame;   /* the last one left something out, to be quick */

    /* What the user has chosen. */
    VEC(struct level) levels;
    struct focus
        common_focus; /* only what holds at every level: filter, event, weighting and frames */
    struct window window;
    struct settings settings;
    char sampled_event[REQUEST_TEXT_SIZE];
    bool downloads_debug_files;
    char search[128];
    struct prompt prompt;
    struct page_reader reader;

    /* What follows from that: see ui_settle(). */
    struct focus focus;
    struct scope scope;
    uint64_t stamp;
    uint64_t drawn_version;         /* of the model */
    struct collect_request request; /* as last sent */
    uint64_t pids_stamp;

    uint64_t profile_stamp;
    struct profile profile;
    uint64_t baseline_scope_stamp;
    struct focus baseline_focus;
    struct scope baseline_scope;
    uint64_t baseline_stamp;
    struct profile baseline_profile;

    struct overview overview;
    struct pane pane;
    struct rect view_area;
    VEC(struct hotspot) hotspots;
    char message[1024];
    uint64_t notice_hashes[NOTICE_TOPIC_COUNT];
    uint64_t notice_times_ns[NOTICE_TOPIC_COUNT]; /* when each was first shown; 0 if not yet */
};

/* It must not move afterwards. Its canvas is empty until it is resized. 0, or -1 for a wrong -s. */
int ui_init(struct ui *ui, const struct ui_config *config, struct feed *feed, struct error *error);
void ui_fini(struct ui *ui);

/* Draws a whole frame, and sends the request if it has changed. */
void ui_draw(struct ui *ui);

/* Acts on a key or a click, and draws. */
void ui_press(struct ui *ui, int code, int x, int y);

/* The rest is for the screen's own parts. */

/* Works out the scope and the stamp. */
void ui_settle(struct ui *ui);

static inline struct level *ui_level(const struct ui *ui)
{
    return vec_last(&ui->levels);
}

static inline const struct view *ui_view(const struct ui *ui)
{
    return views[ui_level(ui)->view];
}

void *ui_view_state(struct ui *ui);
void ui_pop(struct ui *ui);

/* Whether the view has nothing to show, and the reason stands in its place. */
bool ui_lacks_stacks(struct ui *ui);

/* Hands a key to the view. True if it took it. */
bool ui_offer(struct ui *ui, const struct key_input *input);

/* Makes what the pen has drawn since `from_x` a place to click. */
void ui_add_hotspot(struct ui *ui, const struct pen *pen, int from_x, int code);

/* Runs until the user quits or quit_fd is readable, and restores the terminal. 0 or -1. */
int screen_run(const struct ui_config *config, struct feed *feed, struct error *error);
