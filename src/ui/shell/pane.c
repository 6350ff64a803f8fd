/* The lower pane: the hot callchains of the row under the cursor, and the worst stall. */
#include "base/hash.h"
#include "model/query/hot_lines.h"
#include "ui/shell/parts.h"

#include <stdio.h>
#include <sys/param.h>

#define STANDS_OUT_PERCENT 5 /* with no chain as heavy, a tree says more */
#define UNNAMED_PERCENT 10   /* a file with as much in code without symbols gets a hint */
#define STALL_INTERVALS 30   /* the newest of the window that are searched */
#define STALL_REFRESHES 4    /* between searches; less than the usual window, so none is missed */

void pane_fini(struct pane *pane)
{
    outline_fini(&pane->outline);
    profile_fini(&pane->profile);
    profile_fini(&pane->old);
}

static bool has_leader(const struct outline *outline)
{
    uint64_t heaviest = 0;

    vec_each (row, &outline->rows)
        heaviest = MAX(heaviest, row->sum.weight);
    return !(profile_percent(outline->profile, heaviest) < STANDS_OUT_PERCENT);
}

static void find_advice(struct pane *pane, const struct scope *scope)
{
    const struct profile *profile = pane->outline.profile;
    struct unnamed_files unnamed = {0};
    uint64_t weight = 0;

    pane->advice[0] = '\0';
    for (uint32_t id = 1; id < profile->nodes.count; id++)
        if (profile->nodes.items[id].self.weight && profile_function(profile, id)->lacks_symbol)
            weight += profile->nodes.items[id].self.weight;
    if (profile_percent(profile, weight) >= UNNAMED_PERCENT)
        unnamed_files_query(&unnamed, scope);
    vec_each (entry, &unnamed.files) {
        const struct catalog_file *file = &profile->catalog->files.items[entry->file];

        if (entry->percent >= UNNAMED_PERCENT && file->advice && !pane->advice[0])
            snprintf(pane->advice, sizeof pane->advice, "%.0f%% unnamed in %s (i): %s",
                     entry->percent, file->library, file->advice);
    }
    vec_free(&unnamed.files);
}

static void load(struct ui *ui, const struct selection *selection, size_t lines)
{
    struct pane *pane = &ui->pane;
    struct outline *outline = &pane->outline;
    struct scope scope = {&ui->model, ui->scope.span, &selection->focus};
    uint64_t function_key = selection->function_key;

    pane_fini(pane);
    *outline = (struct outline){.hot_lines = hot_lines_query(&scope)};
    if (function_key) {
        outline->profile = ui_profile(ui);
        outline->old = ui_old_profile(ui);
    } else {
        profile_query(&pane->profile, &scope);
        outline->profile = &pane->profile;
        if (ui->model.baseline) {
            struct focus then = focus_for_baseline(&scope);

            profile_query(&pane->old,
                          &(struct scope){&ui->model, model_baseline(&ui->model), &then});
            outline->old = &pane->old;
        }
    }
    outline_add_chains(outline, function_key, "", lines);
    find_advice(pane, &scope);
    lines -= pane->advice[0] && lines > 2;
    pane->shows_tree =
        pane->form ? pane->form == PANE_TREE
                   : !function_key && ui->focus.weighting == WEIGH_ON_CPU && !has_leader(outline);
    if (pane->shows_tree) {
        outline_truncate(outline, 0);
        outline_add_tree(outline, function_key ? ROW_CALLER : ROW_CALLEE, function_key);
        outline_prune(outline, lines);
    }
}

static bool has_python(const struct outline *outline)
{
    vec_each (function, &outline->functions)
        if (is_interpreted(&outline->profile->catalog->functions.items[*function]))
            return true;
    return false;
}

void pane_draw(struct ui *ui, struct pen title, struct rect area)
{
    static const char *const chains[] = {
        [WEIGH_ON_CPU] = "Hot callchains",
        [WEIGH_OFF_CPU] = "Waits",
        [WEIGH_WALL] = "Callchains by wall time",
        [WEIGH_BRANCHES] = "Branch streams",
        [WEIGH_MISPREDICTS] = "Mispredicted branches",
    };
    struct pane *pane = &ui->pane;
    struct selection selection = ui_selection(ui);
    const uint64_t parts[] = {ui->stamp, selection.function_key, pane->form, (uint64_t)area.height,
                              hash_bytes(&selection.focus, sizeof selection.focus)};
    uint64_t stamp = hash_bytes(parts, sizeof parts);
    const char *tree = selection.function_key ? "Callers" : "Call tree";
    int from_x = title.x;

    if (pane->stamp != stamp)
        load(ui, &selection, (size_t)MAX(area.height, 1));
    pane->stamp = stamp;
    pen_printf(&title, STYLE_TITLE, " %s ", pane->shows_tree ? tree : chains[ui->focus.weighting]);
    ui_add_hotspot(ui, &title, from_x, 't');
    if (has_python(&pane->outline))
        pen_text(&title, STYLE_GOOD, "· Python frames ");
    if (selection.label[0])
        pen_printf(&title, STYLE_PLAIN, "· %s ", selection.label);
    if (pane->advice[0] && area.height > 2) {
        struct pen pen = pen_at(&ui->canvas, rect_take_bottom(&area, 1), 0);

        pen_take_right(&pen, 1);
        pen_printf(&pen, STYLE_FAINT, " %s", pane->advice);
    }
    if (pane->outline.rows.count)
        outline_draw(&pane->outline, &ui->canvas, area, 0, ui->search);
    else
        draw_no_stacks(ui, area);
}

const char *pane_stall(struct ui *ui)
{
    struct scope scope = ui->scope;
    uint64_t total = ui->model.interval_total;
    bool is_steady =
        total > STALL_REFRESHES && scope.span.count > STALL_REFRESHES && !ui->model.has_ended;
    const uint64_t parts[] = {hash_bytes(&ui->focus, sizeof ui->focus), ui->window.end_ns,
                              ui->window.length_ns,
                              is_steady ? total / STALL_REFRESHES : ui->stamp};
    uint64_t stamp = hash_bytes(parts, sizeof parts);

    if (ui->focus.weighting != WEIGH_ON_CPU)
        return "";
    if (scope.span.count > STALL_INTERVALS)
        scope.span =
            (struct span){scope.span.items + scope.span.count - STALL_INTERVALS, STALL_INTERVALS};
    if (ui->pane.stall_stamp == stamp)
        return ui->pane.stall;
    if (ui_put_off(ui))
        return "";

    struct function_row worst = worst_stall_query(&scope);

    ui->pane.stall[0] = '\0';
    if (worst.is_stall)
        snprintf(ui->pane.stall, sizeof ui->pane.stall,
                 "▲ Stall: %.100s runs for %s unbroken, %u× in %s",
                 ui->model.catalog.functions.items[worst.function].name,
                 format_time((double)worst.longest_run_ns).text, worst.long_runs,
                 format_time((double)span_duration_ns(scope.span)).text);
    ui->pane.stall_stamp = stamp;
    return ui->pane.stall;
}

static const char *why_no_stacks(const struct ui *ui)
{
    char *const *notices = ui->model.notices;
    int64_t health[HEALTH_VALUE_COUNT];

    span_health(ui->scope.span, health);
    if (notices[NOTICE_NO_STACKS])
        return notices[NOTICE_NO_STACKS];
    if (!ui->scope.span.count)
        return ui->model.has_ended ? "Nothing was measured." : "Measuring…";
    if (ui->focus.frames == FRAMES_PYTHON && notices[NOTICE_PYTHON])
        return notices[NOTICE_PYTHON];
    if (ui->focus.weighting == WEIGH_BRANCHES || ui->focus.weighting == WEIGH_MISPREDICTS)
        return "No such branch records here in this window; e chooses other stacks.";
    if (ui->focus.frames == FRAMES_PYTHON && ui->focus.weighting != WEIGH_OFF_CPU)
        return "No Python frames here in this window; l shows native ones.";
    if (ui->focus.weighting != WEIGH_OFF_CPU)
        return "No samples here in this window; } makes it longer, and o shows waits.";
    if (notices[NOTICE_WAITS])
        return notices[NOTICE_WAITS];
    if (health[HEALTH_WAITS_NS] > 0)
        return "No waits here in this window.";
    return ui_is_live(ui) && !ui->window.end_ns
               ? "Collecting waits…"
               : "Waits were not collected in this window; that takes o or --off-cpu at the time.";
}

void draw_no_stacks(struct ui *ui, struct rect area)
{
    draw_paragraph(&ui->canvas, rect_padded(area), 0,
                   ui->model.notices[NOTICE_NO_STACKS] ? STYLE_WARNING : STYLE_FAINT,
                   why_no_stacks(ui));
}
