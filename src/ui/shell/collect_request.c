/* Tells the feed what the user now wants collected. */
#include "base/hash.h"
#include "model/query/samples.h"
#include "ui/shell/parts.h"

/* None if the focus is the whole target, or more than a request can name. */
static void find_pids(const struct ui *ui, struct collect_request *request)
{
    const struct focus *focus = &ui->focus;
    const struct catalog *catalog = &ui->model.catalog;
    struct map pids = {0};

    if (!focus->thread_key && !focus->process_key && !focus->tree_key && !focus->cgroup_key &&
        !focus->comm[0] && !focus->filter[0])
        return;
    for (uint32_t id = 1; id < catalog->threads.count && pids.count <= REQUEST_PID_LIMIT; id++) {
        int32_t pid = catalog->processes.items[catalog->threads.items[id].process].pid;

        if (pid > 0 && focus_has_thread(focus, catalog, id) &&
            !map_insert(&pids, (uint32_t)pid)->value++ && pids.count <= REQUEST_PID_LIMIT)
            request->pids[request->pid_count++] = pid;
    }
    if (pids.count > REQUEST_PID_LIMIT) {
        memset(request->pids, 0, sizeof request->pids);
        request->pid_count = 0;
    }
    map_fini(&pids);
}

/* Reading the kernel's symbols costs as much as half a minute of watching. */
static bool can_spare_kernel_names(struct ui *ui, const struct collect_request *request)
{
    struct scope newest = {&ui->model, history_last(&ui->model.history, 1), &ui->focus};

    return ui->request.spares_kernel_names && ui->focus.folds_kernel && !request->waits &&
           !request->source_lines && !ui->prompt.kind && !ui->model.has_ended &&
           !scope_shows_kernel(&newest);
}

static uint64_t digest(const struct collect_request *request)
{
    const uint64_t parts[] = {
        hash_text(request->sampled_event),
        hash_text(request->screen_events),
        hash_bytes(request->pids, request->pid_count * sizeof *request->pids),
        request->waits,
        request->python,
        request->timeline,
        request->source_lines,
        request->downloads_debug_files,
        request->spares_kernel_names,
        (uint64_t)request->details_pid,
        request->annotate_file_key,
        request->annotate_start,
        request->annotate_size,
    };

    return hash_bytes(parts, sizeof parts);
}

void send_request(struct ui *ui)
{
    struct collect_request request = {
        .waits =
            ui->common_focus.weighting == WEIGH_OFF_CPU || ui->common_focus.weighting == WEIGH_WALL,
        .python = ui->common_focus.frames != FRAMES_NATIVE,
        .downloads_debug_files = ui->downloads_debug_files,
    };
    uint64_t pids_stamp =
        hash_pair(ui->model.catalog.threads.count, hash_bytes(&ui->focus, sizeof ui->focus));

    memcpy(request.sampled_event, ui->sampled_event, sizeof request.sampled_event);
    counter_screen_events(ui->settings.counters.screen, request.screen_events);
    if (pids_stamp == ui->pids_stamp) {
        memcpy(request.pids, ui->request.pids, sizeof request.pids);
        request.pid_count = ui->request.pid_count;
    } else {
        find_pids(ui, &request);
        ui->pids_stamp = pids_stamp;
    }
    if (ui->reader.write == write_details)
        request.details_pid = ui->model.catalog.processes.items[ui_selection(ui).process].pid;
    if (ui_view(ui)->request && !ui_lacks_stacks(ui))
        ui_view(ui)->request(ui, ui_view_state(ui), &request);
    request.spares_kernel_names = can_spare_kernel_names(ui, &request);
    if (digest(&request) != digest(&ui->request)) {
        ui->request = request;
        ui->feed->request(ui->feed, &request);
    }
}
