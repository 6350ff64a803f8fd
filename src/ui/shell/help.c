/* The page under `?`. */
#include "ui/shell/parts.h"

void write_help(struct ui *ui, struct page *page)
{
    for (const struct key_row *row = key_rows; row->keys; row++) {
        if (row->section)
            page_heading(page, row->section);
        page_entry(page, row->keys, "%s", row->help);
    }
    if (ui_view(ui)->explain && !ui_lacks_stacks(ui)) {
        page_heading(page, "In this view");
        ui_view(ui)->explain(ui_view_state(ui), page);
    }
    page_heading(page, "In callchains");
    page_entry(page, "[kernel]",
               "all kernel frames under a system call, fault or interrupt; Enter opens it");
    page_entry(page, MARK_TRUNCATED, "the stack's outer frames could not be found");
    page_entry(page, MARK_JOINED,
               "the outer frames are from an earlier stack that agrees with this one");
    page_entry(page, MARK_IDLE_WAITS, "all sleeps, polls and condition waits; Enter opens it");
    page_heading(page, "Above and below");
    page_entry(page, "the graph",
               "the load of what is in focus, over all the history held; ━ is the window, and ◆ "
               "the baseline");
    page_entry(page, "whole", "the share of stacks that reach their outermost frame");
    page_entry(page, "lost", "records that the kernel dropped because they were not read in time");
    page_entry(
        page, "exact",
        "threads' counters are read at each switch; estimated, they are divided by sampling");
    page_entry(page, "scaled",
               "more events than counters: each counted part of the time, the least as shown");
}
