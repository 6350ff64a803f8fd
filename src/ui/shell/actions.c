/* What keys do, where the view has no use for them. */
#include "ui/shell/parts.h"

#include <stdio.h>

#define TAB_COUNT VIEW_ANNOTATE

static void show_view(struct ui *ui, int id)
{
    if (ui_level(ui)->view == VIEW_ANNOTATE)
        ui_pop(ui);
    ui_level(ui)->view = (enum view_id)id;
}

static void go_back(struct ui *ui)
{
    if (ui->levels.count > 1)
        ui_pop(ui);
    else if (!ui->search[0])
        ui->common_focus.filter[0] = ui->settings.name_filter[0] = '\0';
    ui->search[0] = '\0';
}

static void next_counter_screen(struct ui *ui)
{
    const struct screens *screens = ui->config->screens;
    const struct counter_screen **screen = &ui->settings.counters.screen;

    *screen = *screen == vec_last(&screens->list) ? screens->list.items : *screen + 1;
    ui_say(ui, "Screen %s: %s%s", (*screen)->name, (*screen)->help,
           ui->model.notices[NOTICE_PMU] ? " (no PMU: software counters only)" : "");
    if (ui_level(ui)->view > VIEW_THREADS)
        show_view(ui, VIEW_THREADS);
}

static void next_weighting(struct ui *ui)
{
    enum weighting *weighting = &ui->common_focus.weighting;

    *weighting = *weighting < WEIGH_WALL ? *weighting + 1 : WEIGH_ON_CPU;
    ui_say(ui, "Stacks are weighed by %s.",
           (const char *[]){"time on the CPU", "time off the CPU: what threads wait for",
                            "wall time: on and off the CPU together"}[*weighting]);
}

static void switch_frames(struct ui *ui)
{
    bool is_native = ui->common_focus.frames != FRAMES_NATIVE;

    ui->common_focus.frames = is_native ? FRAMES_NATIVE : FRAMES_BY_PROCESS;
    ui_say(ui, is_native ? "Native frames for every process."
                         : "Python frames for the processes that have them.");
}

static void switch_downloads(struct ui *ui)
{
    const char *servers = getenv("DEBUGINFOD_URLS");

    if (!servers || !*servers) {
        ui_say(ui, "There is no server to download from: set DEBUGINFOD_URLS and start again.");
        return;
    }
    ui->downloads_debug_files = !ui->downloads_debug_files;
    if (ui->downloads_debug_files)
        ui_say(ui, "Downloading missing debug files from %s; D stops.", servers);
    else
        ui_say(ui, "No more debug files are downloaded.");
}

static void mark_baseline(struct ui *ui)
{
    bool clears = ui->model.baseline != NULL;

    model_set_baseline(&ui->model, clears ? (struct span){0} : ui->scope.span);
    ui_say(ui,
           ui->model.baseline ? "This window is now the baseline; b clears it." : "No baseline.");
}

/* A row without a function of its own stands for the hottest that has code to show. */
static void annotate(struct ui *ui)
{
    const struct catalog *catalog = &ui->model.catalog;
    struct selection selection = ui_selection(ui);
    uint32_t id = catalog_find_function(catalog, selection.function_key);
    struct scope scope = {&ui->model, ui->scope.span, &selection.focus};
    struct function_table table;
    struct profile profile;

    if (ui_level(ui)->view == VIEW_ANNOTATE)
        return;
    if (id) {
        ui_annotate(ui, &catalog->functions.items[id]);
        return;
    }
    profile_query(&profile, &scope);
    functions_query(&table, &scope, &profile, BY_FUNCTION);
    vec_each (row, &table.rows)
        if (!id && !catalog->functions.items[row->function].is_kernel_step)
            id = row->function;
    if (id) {
        ui->focus = selection.focus;
        ui_annotate(ui, &catalog->functions.items[id]);
    } else {
        ui_say(ui, "There are no samples here, so there is no function to annotate.");
    }
    vec_free(&table.rows);
    profile_fini(&profile);
}

static void act(struct ui *ui, const struct key_input *input)
{
    switch (input->action) {
    case ACTION_VIEW:
        show_view(ui, input->code - '1');
        break;
    case ACTION_NEXT_VIEW:
    case ACTION_PREVIOUS_VIEW:
        show_view(ui, ((int)ui_level(ui)->view +
                       (input->action == ACTION_NEXT_VIEW ? 1 : TAB_COUNT - 1)) %
                          TAB_COUNT);
        break;
    case ACTION_BACK:
        go_back(ui);
        break;
    case ACTION_SEARCH:
    case ACTION_FILTER:
    case ACTION_EVENT:
    case ACTION_WRITE:
        prompt_open(ui, input->action);
        break;
    case ACTION_SAMPLE_COLUMN:
        ui_say(ui, "E samples a counter column of CPUs or Threads; here, e chooses the event.");
        break;
    case ACTION_SCREEN:
        next_counter_screen(ui);
        break;
    case ACTION_OFF_CPU:
        next_weighting(ui);
        break;
    case ACTION_FRAMES:
        switch_frames(ui);
        break;
    case ACTION_KERNEL:
        ui_level(ui)->focus.folds_kernel = !ui->focus.folds_kernel;
        ui_say(ui, "Kernel frames are %s.",
               ui->focus.folds_kernel ? "shown" : "folded into one step");
        break;
    case ACTION_COMMAND_LINES:
        ui->settings.shows_args = !ui->settings.shows_args;
        break;
    case ACTION_TREE:
        ui->pane.form = ui->pane.shows_tree ? PANE_CHAINS : PANE_TREE;
        break;
    case ACTION_ANNOTATE:
        annotate(ui);
        break;
    case ACTION_DOWNLOAD:
        switch_downloads(ui);
        break;
    case ACTION_DETAILS:
        ui->reader = (struct page_reader){.write = write_details, .title = "Details"};
        break;
    case ACTION_HELP:
        ui->reader = (struct page_reader){.write = write_help, .title = "Help"};
        break;
    case ACTION_PAUSE:
        if (ui->window.end_ns)
            ui->window.end_ns = 0;
        else
            ui_pause(ui);
        break;
    case ACTION_EARLIER:
    case ACTION_LATER:
        window_step(&ui->window, &ui->model, input->action == ACTION_LATER);
        break;
    case ACTION_SHORTER:
    case ACTION_LONGER:
        window_resize(&ui->window, &ui->model, input->action == ACTION_LONGER);
        break;
    case ACTION_BASELINE:
        mark_baseline(ui);
        break;
    case ACTION_QUIT:
        ui->is_done = true;
        break;
    default:
        break;
    }
}

/* Any key that does not scroll closes the page. */
static void read_on(struct page_reader *reader, enum action action)
{
    const int moves[] = {
        [ACTION_UP] = -1,
        [ACTION_DOWN] = 1,
        [ACTION_PAGE_UP] = -reader->height,
        [ACTION_PAGE_DOWN] = reader->height,
        [ACTION_HOME] = -INT16_MAX,
        [ACTION_END] = INT16_MAX,
        [ACTION_WHEEL_UP] = -3,
        [ACTION_WHEEL_DOWN] = 3,
        [ACTION_PAUSE] = reader->height,
    };

    if (action < LENGTH(moves) && moves[action])
        reader->top += moves[action];
    else
        reader->write = NULL;
}

static void use_mouse(struct ui *ui, struct key_input input)
{
    bool is_click = input.action == ACTION_CLICK || input.action == ACTION_DOUBLE_CLICK;

    if (!rect_has(ui->view_area, input.x, input.y)) {
        if (is_click)
            overview_click(ui, input.x, input.y);
    } else if (!ui_offer(ui, &input) && input.action == ACTION_DOUBLE_CLICK) {
        ui_offer(ui, &(struct key_input){.action = ACTION_ENTER, .code = CODE_ENTER});
    }
}

void ui_press(struct ui *ui, int code, int x, int y)
{
    /* The view's rows hold ids, which last only until the model's next update. */
    if (ui->drawn_version != ui->model.version)
        ui_draw(ui);
    vec_each (hotspot, &ui->hotspots)
        if ((code == CODE_CLICK || code == CODE_DOUBLE_CLICK) && rect_has(hotspot->area, x, y))
            code = hotspot->code;

    struct key_input input = {key_action(code), code, x, y};

    ui->message[0] = '\0';
    if (ui->prompt.kind)
        prompt_press(ui, code);
    else if (ui->reader.write && code != CODE_F10)
        read_on(&ui->reader, input.action);
    else if (code >= CODE_CLICK)
        use_mouse(ui, input);
    else if (!ui_offer(ui, &input))
        act(ui, &input);
    ui->is_answering = true;
    ui_draw(ui);
    ui->is_answering = false;
}
