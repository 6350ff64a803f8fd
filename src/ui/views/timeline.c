/* The Timeline view: its cursor and zoom. */
#include "ui/views/timeline.h"

#include "ui/widgets/page.h"

#include <stdio.h>
#include <sys/param.h>

#define LEAST_CELL_NS 100
#define SHARE_WIDTH 6

static uint64_t lane_key(const void *lanes, size_t index)
{
    return ((const struct lanes *)lanes)->all.items[index].key;
}

static bool lane_matches(const void *context, size_t index, const char *search)
{
    const struct lanes *lanes = context;
    uint32_t thread = lanes->all.items[index].thread;

    return thread && strcasestr(lanes->catalog->threads.items[thread].comm, search);
}

static struct list list_of(const struct timeline *timeline)
{
    return (struct list){&timeline->lanes, timeline->lanes.all.count, lane_key, lane_matches};
}

static uint64_t whole_cell_ns(const struct timeline *timeline)
{
    struct stretch window = timeline->lanes.window;

    return MAX((window.end_ns - window.start_ns) / (uint64_t)timeline->plot.width, 1);
}

/* Keeps the view inside the window, and the cursor inside the view. */
static void place_view(struct timeline *timeline)
{
    struct stretch window = timeline->lanes.window;
    uint64_t zoomed_ns = timeline->zoomed_cell_ns;

    timeline->cell_ns = MIN(zoomed_ns ? zoomed_ns : UINT64_MAX, whole_cell_ns(timeline));

    uint64_t length_ns = timeline->cell_ns * (uint64_t)timeline->plot.width;
    uint64_t last_left_ns = window.end_ns - MIN(length_ns, window.end_ns - window.start_ns);
    uint64_t time_ns = timeline->chosen_ns;

    if (time_ns < window.start_ns || time_ns >= window.end_ns) {
        timeline->left_ns = last_left_ns;
        time_ns = last_left_ns + length_ns / 2;
    } else if (time_ns < timeline->left_ns || time_ns - timeline->left_ns >= length_ns) {
        timeline->left_ns = time_ns - MIN(length_ns / 2, time_ns);
    }
    timeline->left_ns =
        zoomed_ns ? MIN(MAX(timeline->left_ns, window.start_ns), last_left_ns) : window.start_ns;
    timeline->time_ns = MIN(time_ns, timeline->left_ns + length_ns - 1);
    timeline->column = (int)((timeline->time_ns - timeline->left_ns) / timeline->cell_ns);
}

static void draw_cursor(const struct timeline *timeline, struct canvas *canvas)
{
    struct rect plot = timeline->plot;
    struct rect column = {plot.x + timeline->column, plot.y, 1, plot.height};
    int line = (int)(timeline->cursor.index - timeline->cursor.top) * timeline->lane_height;
    int lines = (int)(timeline->lanes.all.count - timeline->cursor.top) * timeline->lane_height;
    struct pen pen = pen_at(canvas, column, line);

    canvas_restyle(canvas,
                   (struct rect){timeline->area.x, plot.y + line, plot.x - timeline->area.x - 1,
                                 plot.height > 0},
                   STYLE_CURSOR);
    pen_put(&pen, STYLE_CURSOR, L'┃');
    for (line = 1; timeline->lane_height > 1 && line < lines; line += timeline->lane_height) {
        pen = pen_at(canvas, column, line);
        pen_put(&pen, STYLE_KEY, L'│');
    }
}

static void draw_rule(const struct timeline *timeline, struct pen pen)
{
    size_t shown = timeline->cursor.top + (size_t)MAX(timeline->cursor.area.height, 0);

    timeline_draw_legend(&timeline->lanes, &pen);

    struct pen count = pen;

    pen_repeat(&pen, STYLE_FRAME, L'─', pen_room(&pen));
    pen_take(&count, 2);
    if (shown < timeline->lanes.all.count)
        pen_printf(&count, STYLE_ACCENT, " ▼ %zu more ", timeline->lanes.all.count - shown);
}

static void draw(struct ui *ui, void *state, struct canvas *canvas, struct rect area)
{
    struct timeline *timeline = state;

    if (timeline->stamp != ui_stamp(ui)) {
        timeline->stamp = ui_stamp(ui);
        lanes_fini(&timeline->lanes);
        lanes_query(&timeline->lanes, ui_scope(ui), timeline->ranked);
    }
    if (!timeline->lanes.all.count) {
        draw_paragraph(canvas, area, 0, STYLE_FAINT,
                       "This window has no scheduler slices. Either nothing ran, or they were not "
                       "collected (i lists the notices), or the window is too old to keep them.");
        return;
    }

    area = rect_padded(area);

    struct list list = list_of(timeline);
    struct rect details = rect_take_bottom(&area, area.height > 5 ? 2 : 0);
    struct rect rule = rect_take_bottom(&area, area.height > 6);
    struct rect axis = rect_take_top(&area, area.height > 1);
    int label_width = area.width >= 110 ? 26 : MIN(area.width / 4, 15);

    timeline->area = area;
    timeline->plot = (struct rect){area.x + label_width, area.y,
                                   MAX(area.width - label_width - SHARE_WIDTH, 1), area.height};
    timeline->lane_height = (int)list.count * 2 <= area.height + 1 ? 2 : 1;
    area.height = (area.height + timeline->lane_height - 1) / timeline->lane_height;
    cursor_place(&timeline->cursor, &list, area);
    place_view(timeline);

    timeline_draw_axis(timeline, pen_at(canvas, axis, 0));
    for (int i = 0; i < area.height && timeline->cursor.top + (size_t)i < list.count; i++)
        timeline_draw_lane(timeline, canvas, timeline->cursor.top + (size_t)i);
    draw_cursor(timeline, canvas);
    draw_rule(timeline, pen_at(canvas, rule, 0));
    timeline_draw_details(timeline, ui_scope(ui)->span, canvas, details);
}

/* A moment can only be looked at in a window that has stopped sliding. */
static void choose(struct ui *ui, struct timeline *timeline, uint64_t time_ns)
{
    struct stretch window = timeline->lanes.window;

    timeline->chosen_ns = MIN(MAX(time_ns, window.start_ns), window.end_ns - 1);
    ui_pause(ui);
}

/* The next of 1, 2, 5, 10, 20 and so on, above or below a length. */
static uint64_t next_round_ns(uint64_t ns, bool is_above)
{
    uint64_t below = 1;
    uint64_t round = 1;

    for (int step = 0; round < ns + is_above; step++) {
        below = round;
        round = step % 3 == 1 ? round / 2 * 5 : round * 2;
    }
    return is_above ? round : below;
}

/* The cursor keeps its column, and cells start at round times. */
static void zoom(struct ui *ui, struct timeline *timeline, bool is_out)
{
    uint64_t cell_ns = MAX(next_round_ns(timeline->cell_ns, is_out), LEAST_CELL_NS);
    uint64_t into_cell_ns = (timeline->time_ns - timeline->lanes.window.start_ns) % cell_ns;
    uint64_t before_ns = (uint64_t)timeline->column * cell_ns + into_cell_ns;

    timeline->zoomed_cell_ns = cell_ns < whole_cell_ns(timeline) ? cell_ns : 0;
    timeline->left_ns = timeline->time_ns - MIN(before_ns, timeline->time_ns);
    if (timeline->zoomed_cell_ns)
        choose(ui, timeline, timeline->time_ns);
}

static struct moment moment_at(const struct timeline *timeline, uint64_t time_ns)
{
    return lane_moment(&timeline->lanes, &timeline->lanes.all.items[timeline->cursor.index],
                       time_ns);
}

/* To the middle of the lane's next or last run or wait. */
static void step_by_slice(struct ui *ui, struct timeline *timeline, bool is_forward)
{
    struct stretch window = timeline->lanes.window;
    struct moment moment = moment_at(timeline, timeline->time_ns);
    struct stretch *at = &moment.stretch;

    do {
        if (is_forward ? at->end_ns >= window.end_ns : at->start_ns <= window.start_ns)
            return;
        moment = moment_at(timeline, is_forward ? at->end_ns : at->start_ns - 1);
    } while (moment.state == LANE_EMPTY);
    choose(ui, timeline, at->start_ns + (at->end_ns - at->start_ns) / 2);
}

static void point_at(struct timeline *timeline, const struct key_input *input)
{
    struct list list = list_of(timeline);
    size_t index =
        timeline->cursor.top + (size_t)((input->y - timeline->area.y) / timeline->lane_height);

    if (rect_has(timeline->area, input->x, input->y) && index < list.count)
        cursor_move_to(&timeline->cursor, &list, index);
    if (rect_has(timeline->plot, input->x, input->y))
        timeline->time_ns = timeline->left_ns + timeline->cell_ns / 2 +
                            (uint64_t)(input->x - timeline->plot.x) * timeline->cell_ns;
}

static void select_thread(struct ui *ui, void *state, struct selection *selection)
{
    const struct timeline *timeline = state;

    if (timeline->stamp != ui_stamp(ui) || !timeline->lanes.all.count)
        return;

    const struct lane *lane = &timeline->lanes.all.items[timeline->cursor.index];
    struct moment moment = moment_at(timeline, timeline->time_ns);
    uint32_t id = moment.state == LANE_RUNNING ? moment.slice->thread : lane->thread;
    const struct thread *thread = &timeline->lanes.catalog->threads.items[id];
    struct focus *focus = &selection->focus;

    if (!id || !thread_has_lane(thread))
        return;
    /* A CPU's lane shows threads that are out of focus, too. */
    if (!focus_has_thread(focus, timeline->lanes.catalog, id)) {
        focus->process_key = focus->tree_key = focus->cgroup_key = 0;
        focus->comm[0] = focus->filter[0] = '\0';
    }
    focus->thread_key = thread->key;
    selection->process = thread->process;
    snprintf(selection->label, sizeof selection->label, "%s%s", thread->comm,
             format_id(thread->tid).text);
}

static void sort_threads(struct ui *ui, struct timeline *timeline, bool by_cpu)
{
    uint64_t right_ns = timeline->left_ns + timeline->cell_ns * (uint64_t)timeline->plot.width;

    timeline->ranked = by_cpu ? (struct stretch){timeline->left_ns, right_ns} : (struct stretch){0};
    timeline->stamp = 0;
    if (by_cpu)
        ui_pause(ui);
}

static bool handle(struct ui *ui, void *state, const struct key_input *input)
{
    struct timeline *timeline = state;
    struct list list = list_of(timeline);
    enum action action = input->action;
    bool is_on_plot = rect_has(timeline->plot, input->x, input->y);

    if (!list.count)
        return false;
    if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        choose(ui, timeline,
               action == ACTION_LEFT ? timeline->time_ns - MIN(timeline->cell_ns, timeline->time_ns)
                                     : timeline->time_ns + timeline->cell_ns);
    } else if (action == ACTION_ZOOM_IN || action == ACTION_ZOOM_OUT) {
        zoom(ui, timeline, action == ACTION_ZOOM_OUT);
    } else if ((action == ACTION_WHEEL_UP || action == ACTION_WHEEL_DOWN) && is_on_plot) {
        point_at(timeline, input);
        zoom(ui, timeline, action == ACTION_WHEEL_DOWN);
    } else if (action == ACTION_CLICK) {
        point_at(timeline, input);
        if (is_on_plot)
            choose(ui, timeline, timeline->time_ns);
    } else if ((action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH) &&
               !*ui_search(ui)) {
        step_by_slice(ui, timeline, action == ACTION_NEXT_MATCH);
    } else if (action == ACTION_BACK && timeline->zoomed_cell_ns) {
        timeline->zoomed_cell_ns = 0;
    } else if (action == ACTION_SORT_BY_CPU || action == ACTION_SORT_BY_ID) {
        sort_threads(ui, timeline, action == ACTION_SORT_BY_CPU);
    } else if (action == ACTION_ENTER) {
        if (*ui_selection(ui).label)
            ui_drill(ui, VIEW_FUNCTIONS);
        else
            ui_say(ui, "No watched thread ran here at this moment");
    } else {
        return cursor_handle(&timeline->cursor, &list, input, ui_search(ui));
    }
    return true;
}

static void request(struct ui *ui, void *state, struct collect_request *request)
{
    (void)ui;
    (void)state;
    request->timeline = true;
}

static void explain(const void *state, struct page *page)
{
    (void)state;
    page_entry(page, "█ ▄ A a",
               "running, for all or part of the cell's time; a CPU's lane has the thread's colour "
               "or letter, and grey or + for one that is out of focus");
    page_entry(page, "━ =", "preempted: it could run, but another thread had the CPU");
    page_entry(page, "─ -", "blocked");
    page_entry(page, "╌ ~", "both: blocked, then woken and waiting for a CPU");
    page_entry(page, "· .", "the CPU's idle thread");
    page_entry(page, "× ?", "no data: records were lost, or the detail was not kept");
    page_entry(page, "RUN%", "the share of the time in view that the lane's threads ran");
    page_entry(page, "Left Right", "move in time, which pauses; Space goes on");
    page_entry(page, "+ - Esc", "zoom in, out, and back to the whole window; the wheel zooms too");
    page_entry(page, "P N", "order the threads by how long they ran in the time in view; by id");
    page_entry(page, "n p", "without a search: the lane's next and previous run or wait");
}

static void fini(void *state)
{
    lanes_fini(&((struct timeline *)state)->lanes);
}

static const struct hint hints[] = {{ACTION_ZOOM_IN, "zoom"},
                                    {ACTION_NEXT_MATCH, "slices"},
                                    {ACTION_ENTER, "drill"},
                                    {ACTION_SORT_BY_CPU, "busiest"},
                                    {ACTION_EARLIER, "time"},
                                    {ACTION_SHORTER, "window"},
                                    {0}};

const struct view timeline_view = {
    .title = "Timeline",
    .hints = hints,
    .state_size = sizeof(struct timeline),
    .draw = draw,
    .handle = handle,
    .select = select_thread,
    .request = request,
    .explain = explain,
    .fini = fini,
};
