/* The screen's state, and what views may ask of it. */
#include "base/hash.h"
#include "ui/shell/parts.h"

#include <stdarg.h>
#include <stdio.h>

#define LEVEL_LIMIT 64
#define QUICK_INTERVALS 60
#define EXITED_ROW_LIMIT 16000 /* a table of threads takes time and memory by the row */

int ui_init(struct ui *ui, const struct ui_config *config, struct feed *feed, struct error *error)
{
    struct counter_choice counters = {screens_find(config->screens, config->screen, error),
                                      config->events};
    struct level top = {.focus = config->focus, .label = "All", .view = VIEW_THREADS};

    if (!counters.screen || columns_check_sort(config->sort, counters, error))
        return -1;
    *ui = (struct ui){
        .config = config,
        .feed = feed,
        .common_focus = config->focus,
        .settings = {.counters = counters, .sort = config->sort},
        .downloads_debug_files = config->request.downloads_debug_files,
        .request = config->request,
    };
    top.focus.folds_kernel = top.focus.folds_idle_waits = true;
    vec_push(&ui->levels, top);
    model_init(&ui->model);
    ui->model.input = config->input;
    ui->model.keeps_all = !feed->is_live;
    ui->model.exit_limit = EXITED_ROW_LIMIT;
    ui_settle(ui);
    return 0;
}

void ui_pop(struct ui *ui)
{
    struct level *level = ui_level(ui);

    for (int id = 0; id < VIEW_COUNT; id++) {
        if (level->states[id] && views[id]->fini)
            views[id]->fini(level->states[id]);
        free(level->states[id]);
    }
    ui->levels.count--;
}

void ui_fini(struct ui *ui)
{
    while (ui->levels.count)
        ui_pop(ui);
    vec_free(&ui->levels);
    vec_free(&ui->hotspots);
    vec_free(&ui->overview.load);
    cpu_table_fini(&ui->overview.cpus);
    prompt_close(&ui->prompt);
    pane_fini(&ui->pane);
    profile_fini(&ui->profile);
    profile_fini(&ui->baseline_profile);
    model_fini(&ui->model);
    canvas_fini(&ui->canvas);
}

void ui_settle(struct ui *ui)
{
    struct focus *focus = &ui->focus;
    struct span span = window_span(&ui->window, &ui->model);

    memcpy(focus, &ui_level(ui)->focus, sizeof *focus);
    memcpy(focus->filter, ui->common_focus.filter, sizeof focus->filter);
    memcpy(focus->event, ui->common_focus.event, sizeof focus->event);
    focus->weighting = ui->common_focus.weighting;
    focus->frames = ui->common_focus.frames;
    ui->scope = (struct scope){&ui->model, span, focus};

    const uint64_t parts[] = {
        ui->model.version,
        span_start_ns(span),
        span_end_ns(span),
        hash_bytes(focus, sizeof *focus),
        hash_bytes(&ui->settings, sizeof ui->settings),
    };

    ui->stamp = hash_bytes(parts, sizeof parts) | 1;
}

void *ui_view_state(struct ui *ui)
{
    struct level *level = ui_level(ui);

    if (!level->states[level->view])
        level->states[level->view] = xcalloc(1, ui_view(ui)->state_size);
    return level->states[level->view];
}

bool ui_lacks_stacks(struct ui *ui)
{
    if (!ui_view(ui)->needs_stacks)
        return false;

    /* Asking for both also restores them for a view that kept pointers while it was away. */
    bool has_old = ui_old_profile(ui) && ui->baseline_profile.nodes.count > 1;

    return ui_profile(ui)->nodes.count <= 1 && !has_old;
}

bool ui_offer(struct ui *ui, const struct key_input *input)
{
    return ui_view(ui)->handle && !ui_lacks_stacks(ui) &&
           ui_view(ui)->handle(ui, ui_view_state(ui), input);
}

struct selection ui_selection(struct ui *ui)
{
    struct selection selection = {0};

    memcpy(&selection.focus, &ui->focus, sizeof ui->focus);
    if (ui_view(ui)->select && !ui_lacks_stacks(ui))
        ui_view(ui)->select(ui, ui_view_state(ui), &selection);
    return selection;
}

void ui_add_hotspot(struct ui *ui, const struct pen *pen, int from_x, int code)
{
    vec_push(&ui->hotspots, (struct hotspot){{from_x, pen->y, pen->x - from_x, 1}, code});
}

const struct scope *ui_scope(const struct ui *ui)
{
    return &ui->scope;
}

uint64_t ui_stamp(const struct ui *ui)
{
    return ui->stamp;
}

struct profile *ui_profile(struct ui *ui)
{
    if (ui->profile_stamp != ui->stamp) {
        profile_fini(&ui->profile);
        profile_query(&ui->profile, &ui->scope);
        ui->profile_stamp = ui->stamp;
    }
    return &ui->profile;
}

const struct scope *ui_baseline_scope(struct ui *ui)
{
    if (ui->baseline_scope_stamp != ui->stamp) {
        ui->baseline_focus = focus_for_baseline(&ui->scope);
        ui->baseline_scope =
            (struct scope){&ui->model, model_baseline(&ui->model), &ui->baseline_focus};
        ui->baseline_scope_stamp = ui->stamp;
    }
    return &ui->baseline_scope;
}

const struct profile *ui_old_profile(struct ui *ui)
{
    if (!ui->model.baseline)
        return NULL;

    /* Stepping through time leaves it as it is. */
    const struct scope *scope = ui_baseline_scope(ui);
    uint64_t stamp = hash_pair(ui->model.version, hash_bytes(scope->focus, sizeof *scope->focus));

    if (ui->baseline_stamp != stamp) {
        profile_fini(&ui->baseline_profile);
        profile_query(&ui->baseline_profile, scope);
        ui->baseline_stamp = stamp;
    }
    return &ui->baseline_profile;
}

struct scope ui_recent_scope(const struct ui *ui, size_t intervals)
{
    struct scope scope = ui->scope;

    while (scope.span.count && scope.span.count < intervals &&
           scope.span.items > ui->model.history.intervals.items) {
        scope.span.items--;
        scope.span.count++;
    }
    return scope;
}

const struct settings *ui_settings(const struct ui *ui)
{
    return &ui->settings;
}

uint64_t ui_function_key(const struct ui *ui)
{
    return ui_level(ui)->function_key;
}

bool ui_is_live(const struct ui *ui)
{
    return ui->feed->is_live && !ui->model.has_ended;
}

const char *ui_search(const struct ui *ui)
{
    return ui->search;
}

bool ui_matches(const struct ui *ui, const char *text)
{
    return ui->search[0] && strcasestr(text, ui->search);
}

static void push(struct ui *ui, const struct focus *focus, const char *label, enum view_id view,
                 uint64_t function_key)
{
    struct level level = {.focus = *focus, .function_key = function_key, .view = view};

    if (ui->levels.count >= LEVEL_LIMIT) {
        ui_say(ui, "That is %d levels deep; go back with Esc first.", LEVEL_LIMIT);
        return;
    }
    snprintf(level.label, sizeof level.label, "%s", label);
    vec_push(&ui->levels, level);
    ui->search[0] = '\0';
}

void ui_drill(struct ui *ui, enum view_id view)
{
    struct selection selection = ui_selection(ui);

    push(ui, &selection.focus, selection.label, view, 0);
}

void ui_open_function(struct ui *ui, const struct function *function, const struct function *caller)
{
    struct focus focus = ui->focus;
    bool is_idle = function->is_idle_fold;

    focus.function_key = function->key;
    focus.folds_kernel &= !function->is_kernel_step;
    focus.folds_idle_waits &= !is_idle;
    if (function->is_kernel_step && caller && caller->kind != FILE_MARK) {
        char label[LABEL_SIZE];

        snprintf(label, sizeof label, "%.40s under %.40s", function->name, caller->name);
        focus.function_key = caller->key;
        push(ui, &focus, label, VIEW_CHAINS, caller->key);
    } else if (function->is_kernel_step || is_idle) {
        push(ui, &focus, function->name, is_idle ? VIEW_CHAINS : VIEW_FUNCTIONS, 0);
    } else {
        push(ui, &focus, function->name, VIEW_CHAINS, function->key);
    }
}

void ui_annotate(struct ui *ui, const struct function *function)
{
    if (function->is_kernel_step)
        ui_say(ui, "%s stands for many functions; Enter opens it.", function->name);
    else if (!*function->library)
        ui_say(ui, "%s is not code, so it has no source.", function->name);
    else if (function->is_pending)
        ui_say(ui, "The names in %s are still being read.", function->library);
    else
        push(ui, &ui->focus, function->key == ui_function_key(ui) ? "source" : function->name,
             VIEW_ANNOTATE, function->key);
}

bool ui_put_off(struct ui *ui)
{
    ui->owes_frame |= ui->is_answering && ui->scope.span.count > QUICK_INTERVALS;
    return ui->owes_frame;
}

void ui_pause(struct ui *ui)
{
    window_pause(&ui->window, &ui->model);
    ui_settle(ui);
}

void ui_say(struct ui *ui, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(ui->message, sizeof ui->message, format, arguments);
    va_end(arguments);
}
