/* Tells the feed what the user now wants collected. */
#include "base/hash.h"
#include "model/query/samples.h"
#include "ui/shell/parts.h"

/* None if the focus is the whole target, or more than a wish can name. */
static void find_pids(const struct ui *ui, struct wishes *wishes)
{
    const struct focus *focus = &ui->focus;
    const struct catalog *catalog = &ui->model.catalog;
    struct map pids = {0};

    if (!focus->thread_key && !focus->process_key && !focus->tree_key && !focus->cgroup_key &&
        !focus->comm[0] && !focus->filter[0])
        return;
    for (uint32_t id = 1; id < catalog->threads.count && pids.count <= WISH_PID_LIMIT; id++) {
        int32_t pid = catalog->processes.items[catalog->threads.items[id].process].pid;

        if (pid > 0 && focus_has_thread(focus, catalog, id) &&
            !map_insert(&pids, (uint32_t)pid)->value++ && pids.count <= WISH_PID_LIMIT)
            wishes->pids[wishes->pid_count++] = pid;
    }
    if (pids.count > WISH_PID_LIMIT) {
        memset(wishes->pids, 0, sizeof wishes->pids);
        wishes->pid_count = 0;
    }
    map_fini(&pids);
}

/* Reading the kernel's symbols costs as much as half a minute of watching. */
static bool can_spare_kernel_names(struct ui *ui, const struct wishes *wishes)
{
    struct scope newest = {&ui->model, history_last(&ui->model.history, 1), &ui->focus};

    return ui->wishes.spares_kernel_names && ui->focus.folds_kernel && !wishes->waits &&
           !wishes->source_lines && !ui->prompt.kind && !ui->model.has_ended &&
           !scope_shows_kernel(&newest);
}

static uint64_t digest(const struct wishes *wishes)
{
    const uint64_t parts[] = {
        hash_text(wishes->sampled_event),
        hash_text(wishes->screen_events),
        hash_bytes(wishes->pids, wishes->pid_count * sizeof *wishes->pids),
        wishes->waits,
        wishes->python,
        wishes->timeline,
        wishes->source_lines,
        wishes->spares_kernel_names,
        (uint64_t)wishes->details_pid,
        wishes->annotate_file_key,
        wishes->annotate_start,
        wishes->annotate_size,
    };

    return hash_bytes(parts, sizeof parts);
}

void send_wishes(struct ui *ui)
{
    struct wishes wishes = {
        .waits = ui->lens.weighting == WEIGH_OFF_CPU || ui->lens.weighting == WEIGH_WALL,
        .python = ui->lens.frames != FRAMES_NATIVE,
    };
    uint64_t pids_stamp =
        hash_pair(ui->model.catalog.threads.count, hash_bytes(&ui->focus, sizeof ui->focus));

    memcpy(wishes.sampled_event, ui->sampled_event, sizeof wishes.sampled_event);
    counter_screen_events(ui->settings.counters.screen, wishes.screen_events);
    if (pids_stamp == ui->pids_stamp) {
        memcpy(wishes.pids, ui->wishes.pids, sizeof wishes.pids);
        wishes.pid_count = ui->wishes.pid_count;
    } else {
        find_pids(ui, &wishes);
        ui->pids_stamp = pids_stamp;
    }
    if (ui->reader.write == write_details)
        wishes.details_pid = ui->model.catalog.processes.items[ui_selection(ui).process].pid;
    if (ui_view(ui)->wish && !ui_lacks_stacks(ui))
        ui_view(ui)->wish(ui, ui_view_state(ui), &wishes);
    wishes.spares_kernel_names = can_spare_kernel_names(ui, &wishes);
    if (digest(&wishes) != digest(&ui->wishes)) {
        ui->wishes = wishes;
        ui->feed->wish(ui->feed, &wishes);
    }
}
