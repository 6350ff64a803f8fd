/* The parts of the screen around the view. */
#pragma once

#include "ui/shell/ui.h"

/* overview.c: the load over time, and a meter for each CPU. */
int overview_height(struct ui *ui, int width);
void overview_draw(struct ui *ui, struct rect area);
void overview_click(struct ui *ui, int x, int y);

/* meters.c */
int meters_capacity(int width, int height);
void meters_draw(struct canvas *canvas, struct rect area, const struct cpu_table *cpus,
                 const struct focus *focus);

/* pane.c: the hot callchains of the selection. */
void pane_draw(struct ui *ui, struct pen title, struct rect area);
void pane_fini(struct pane *pane);

/* A sentence on the worst stall in focus, or "". */
const char *pane_stall(struct ui *ui);

/* Says why there are no stacks to show. */
void draw_no_stacks(struct ui *ui, struct rect area);

/* status.c */
void draw_title(struct ui *ui, struct pen pen);
void draw_trust(struct ui *ui, struct pen pen);
void draw_hints(struct ui *ui, struct pen pen);

/* What the user should hear of now, or NULL. */
const char *current_notice(struct ui *ui, struct style *style);

/* prompt.c */
void prompt_open(struct ui *ui, enum action action);
void prompt_press(struct ui *ui, int code);
void prompt_draw(struct ui *ui, struct pen line, struct rect above);
void prompt_close(struct prompt *prompt);

/* help.c and details.c */
void write_help(struct ui *ui, struct page *page);
void write_details(struct ui *ui, struct page *page);

/* collect_request.c */
void send_request(struct ui *ui);
