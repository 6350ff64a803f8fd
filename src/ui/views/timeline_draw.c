/* The timeline's picture: the axis, the lanes, and the words for the cursor's moment. */
#include "base/clock.h"
#include "ui/present/format.h"
#include "ui/views/timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>
#include <wctype.h>

#define INK 16
#define OUT_OF_FOCUS 245
#define WAITING 172
#define WAITING_SHADE 130
#define TICK_CELLS 12
#define LEGEND_WIDTH 54
#define WOKEN_LEGEND_WIDTH 8

static const struct {
    const char *name;
    wchar_t glyph;
    wchar_t plain; /* without colour */
    uint8_t color;
} looks[LANE_STATE_COUNT] = {
    [LANE_EMPTY] = {NULL, ' ', ' ', 0},
    [LANE_RUNNING] = {"running", L'█', 'A', 75},
    [LANE_IDLE] = {"idle", L'·', '.', 242},
    [LANE_PREEMPTED] = {"preempted", L'━', '=', WAITING},
    [LANE_BLOCKED] = {"blocked", L'─', '-', 242},
    [LANE_WOKEN] = {"both", L'╌', '~', WAITING},
    [LANE_UNKNOWN] = {"no data", L'×', '?', 167},
};

static bool uses_letters(const struct canvas *canvas)
{
    return canvas->is_ascii || !canvas->has_color;
}

static void put_state(struct pen *pen, enum lane_state state)
{
    pen_put(pen, (struct style){.color = looks[state].color},
            uses_letters(pen->canvas) ? looks[state].plain : looks[state].glyph);
}

/* The thread's own lane, or a stand-in for one that is not in focus. */
static const struct lane *owner(const struct lanes *lanes, uint32_t thread)
{
    static const struct lane other = {.color = OUT_OF_FOCUS, .letter = '+'};
    uint32_t place = lanes->lane_of_thread[thread];

    return place ? &lanes->all.items[place - 1] : &other;
}

/* One thread had nearly all of it, or it holds no more than the edge between two slices. */
static bool is_solid(const struct timeline *timeline, const struct tile *tile)
{
    double cell_ns = (double)timeline->cell_ns;
    bool is_handover = tile->runs == 2 && (double)tile->ns[LANE_RUNNING] >= 0.9 * cell_ns;

    return is_handover || (double)tile->thread_ns[0] >= 0.9 * cell_ns;
}

/* A bar of the running time, under whatever took most of the rest: a rival, or waiting. */
static void put_mixed(const struct timeline *timeline, struct pen *pen, const struct tile *tile)
{
    const struct lane *first = owner(&timeline->lanes, tile->threads[0]);
    const struct lane *second = owner(&timeline->lanes, tile->threads[1]);
    struct style style = {.color = first->color};
    uint64_t bar_ns = tile->ns[LANE_RUNNING];
    uint64_t rest_ns = timeline->cell_ns - bar_ns;

    if (tile->threads[1] && second != first && rest_ns * 8 < timeline->cell_ns) {
        /* The earlier lane always lies below, so that two rivals make two even bands. */
        bool swaps = timeline->lanes.lane_of_thread[tile->threads[1]] - 1 <
                     timeline->lanes.lane_of_thread[tile->threads[0]] - 1;

        style = (struct style){(swaps ? second : first)->color, (swaps ? first : second)->color, 0};
        bar_ns = swaps ? bar_ns - tile->thread_ns[0] : tile->thread_ns[0];
    } else if (tile->runs > 1 && tile->queued_ns * 2 > rest_ns) {
        style.background = WAITING_SHADE;
    }

    long eighths = lround(8 * (double)bar_ns / (double)timeline->cell_ns);

    pen_put(pen, style, (wchar_t)(L'▁' + MIN(MAX(eighths, 1), 8) - 1));
}

static void put_tile(const struct timeline *timeline, struct pen *pen, const struct tile *tile)
{
    const struct lane *lane = owner(&timeline->lanes, tile->threads[0]);
    enum lane_state most = LANE_EMPTY;

    for (enum lane_state state = LANE_IDLE; state < LANE_STATE_COUNT; state++)
        most = tile->ns[state] > tile->ns[most] ? state : most;
    if (tile->ns[LANE_UNKNOWN] > tile->ns[LANE_RUNNING])
        put_state(pen, LANE_UNKNOWN);
    else if (!tile->threads[0])
        put_state(pen, most);
    else if (uses_letters(pen->canvas))
        pen_put(pen, (struct style){.color = lane->color},
                is_solid(timeline, tile) ? lane->letter : (wchar_t)towlower((wint_t)lane->letter));
    else if (is_solid(timeline, tile))
        pen_put(pen, (struct style){.color = lane->color}, L'█');
    else
        put_mixed(timeline, pen, tile);
}

/* Writes a thread's name over each stretch of a CPU that it had to itself. */
static void put_names(const struct timeline *timeline, struct pen pen, const struct tile *tiles)
{
    for (int x = 0, end; x < timeline->plot.width; x = end) {
        uint32_t thread = tiles[x].threads[0];

        for (end = x; end < timeline->plot.width && tiles[end].threads[0] == thread &&
                      is_solid(timeline, &tiles[end]);)
            end++;
        end = MAX(end, x + 1);

        struct pen name = pen_take(&pen, end - x);

        if (end - x >= 4)
            pen_text(&name, (struct style){INK, owner(&timeline->lanes, thread)->color, 0},
                     timeline->lanes.catalog->threads.items[thread].comm);
    }
}

static void put_label(const struct timeline *timeline, struct pen *pen, const struct lane *lane)
{
    const struct thread *thread = &timeline->lanes.catalog->threads.items[lane->thread];

    if (!lane->thread) {
        pen_printf(pen, STYLE_STRONG, "CPU %d", lane->cpu);
        return;
    }

    struct pen tid = pen_take_right(pen, pen_room(pen) >= 22 ? 8 : 0);

    pen_put(pen, (struct style){.color = lane->color},
            uses_letters(pen->canvas) ? (wchar_t)lane->letter : L'■');
    pen_printf(pen, STYLE_PLAIN, " %s", thread->comm);
    pen_field(&tid, STYLE_FAINT, format_integer(thread->tid).text, 8, ALIGN_RIGHT);
}

void timeline_draw_lane(const struct timeline *timeline, struct canvas *canvas, size_t index)
{
    const struct lane *lane = &timeline->lanes.all.items[index];
    int line = (int)(index - timeline->cursor.top) * timeline->lane_height;
    struct pen row = pen_at(canvas, timeline->area, line);
    struct pen label = pen_take(&row, timeline->plot.x - timeline->area.x - 1);
    struct pen pen = pen_at(canvas, timeline->plot, line);
    struct tile *tiles = xcalloc((size_t)timeline->plot.width, sizeof *tiles);
    uint64_t run_ns = 0;
    uint64_t seen_ns = 0;

    put_label(timeline, &label, lane);
    for (int x = 0; x < timeline->plot.width; x++) {
        uint64_t start_ns = timeline->left_ns + (uint64_t)x * timeline->cell_ns;

        tiles[x] = lane_tile(&timeline->lanes, lane,
                             (struct stretch){start_ns, start_ns + timeline->cell_ns});
        put_tile(timeline, &pen, &tiles[x]);
        run_ns += tiles[x].ns[LANE_RUNNING];
        seen_ns += timeline->cell_ns - tiles[x].ns[LANE_UNKNOWN];
    }
    if (!lane->thread && !uses_letters(canvas))
        put_names(timeline, pen_at(canvas, timeline->plot, line), tiles);
    pen_take(&row, timeline->plot.width + 1);
    pen_field(&row, STYLE_FAINT, format_percent(100 * (double)run_ns / (double)seen_ns).text,
              pen_room(&row), ALIGN_RIGHT);
    free(tiles);
}

/* Ticks fall on round times since the window's start. */
void timeline_draw_axis(const struct timeline *timeline, struct pen pen)
{
    uint64_t offset_ns = timeline->left_ns - timeline->lanes.window.start_ns;
    struct pen scale = pen_take(&pen, timeline->plot.x - timeline->area.x);
    struct pen axis = pen_take(&pen, timeline->plot.width);
    uint64_t cell_ns = MAX(timeline->cell_ns, 1);
    uint64_t step_ns = 1;
    int decimals = 9;

    while (step_ns * 5 / TICK_CELLS < cell_ns && decimals > -8) {
        step_ns *= 10;
        decimals--;
    }
    if (step_ns / TICK_CELLS < cell_ns)
        step_ns *= step_ns * 2 / TICK_CELLS < cell_ns ? 5 : 2;
    pen_printf(&scale, STYLE_FAINT, "%s/cell", format_time((double)cell_ns).text);
    pen_field(&pen, STYLE_FAINT, "RUN%", pen_room(&pen), ALIGN_RIGHT);
    for (int i = 0; i < timeline->plot.width; i++) {
        uint64_t tick = (offset_ns + step_ns - 1) / step_ns + (uint64_t)i;
        uint64_t column = (tick * step_ns - offset_ns) / cell_ns;
        struct pen label = axis;
        char text[48];

        if (column >= (uint64_t)timeline->plot.width)
            break;
        snprintf(text, sizeof text, "│%.*f s", MAX(decimals, 0),
                 (double)(tick * step_ns) / NS_PER_S);
        pen_take(&label, (int)column);

        int to_cursor = timeline->column - (int)column;
        int room = to_cursor > 0 ? to_cursor : pen_room(&label);

        pen_text(&label, STYLE_FAINT, text_width(text) <= room ? text : "│");
    }
    pen_take(&axis, timeline->column);
    pen_put(&axis, STYLE_KEY, L'▼');
}

static void put_thread(const struct lanes *lanes, struct pen *pen, const struct slice *slice)
{
    const struct thread *thread = &lanes->catalog->threads.items[slice->thread];

    pen_text(pen, STYLE_STRONG, thread->kind == THREAD_KIND_IDLE ? "idle" : thread->comm);
    if (!thread_has_lane(thread))
        return;
    pen_printf(pen, STYLE_FAINT, " (%d", thread->tid);
    if (slice->priority != PRIORITY_UNKNOWN)
        pen_printf(pen, STYLE_FAINT, ", priority %d", slice->priority);
    pen_put(pen, STYLE_FAINT, ')');
}

/* How a run ended, and who had the CPU next. */
static void put_ending(const struct lanes *lanes, struct pen *pen, const struct moment *moment)
{
    const struct slice *next = lanes_successor(lanes, moment->slice);
    enum slice_end end = moment->slice->end;

    if (end == SLICE_CONTINUES) {
        pen_text(pen, STYLE_PLAIN, "still there when the records end");
        return;
    }
    if (moment->state == LANE_IDLE)
        pen_text(pen, STYLE_PLAIN, "followed by ");
    else if (end == SLICE_PREEMPTED)
        pen_text(pen, STYLE_WARNING, "preempted by ");
    else
        pen_printf(pen, STYLE_PLAIN, "%s, followed by ",
                   end == SLICE_EXITED ? "exited" : "blocked");
    if (next)
        put_thread(lanes, pen, next);
    else
        pen_text(pen, STYLE_PLAIN, "a thread that is not watched");
}

void timeline_draw_legend(const struct lanes *lanes, struct pen *line)
{
    int width = LEGEND_WIDTH + (lanes->has_slow_wakeups ? WOKEN_LEGEND_WIDTH : 0);
    struct pen pen = pen_take_right(line, pen_room(line) >= width + 18 ? width : 0);

    for (enum lane_state state = LANE_RUNNING; state < LANE_STATE_COUNT; state++) {
        if (state == LANE_WOKEN && !lanes->has_slow_wakeups)
            continue;
        pen_take(&pen, 1);
        put_state(&pen, state);
        pen_printf(&pen, STYLE_FAINT, " %s ", looks[state].name);
    }
}

void timeline_draw_details(const struct timeline *timeline, struct span span, struct canvas *canvas,
                           struct rect area)
{
    static const char *const verbs[LANE_STATE_COUNT] = {
        [LANE_RUNNING] = "ran on",        [LANE_IDLE] = "on",
        [LANE_PREEMPTED] = "waited, off", [LANE_BLOCKED] = "was blocked, off",
        [LANE_WOKEN] = "was off",
    };
    const struct lanes *lanes = &timeline->lanes;
    const struct lane *lane = &lanes->all.items[timeline->cursor.index];
    struct moment moment = lane_moment(lanes, lane, timeline->time_ns);
    struct short_text length =
        format_time((double)(moment.stretch.end_ns - moment.stretch.start_ns));
    struct pen first = pen_at(canvas, area, 0);
    struct pen second = pen_at(canvas, area, 1);
    uint64_t wall_ns = span_wall_ns(span, timeline->time_ns);

    pen_printf(&second, STYLE_FAINT, "%s.%06" PRIu64 "  ", format_clock(wall_ns).text,
               wall_ns % NS_PER_S / NS_PER_US);
    if (moment.state == LANE_UNKNOWN) {
        pen_printf(&first, STYLE_WARNING, "No data for %s: records were lost or not kept",
                   length.text);
    } else if (moment.state == LANE_EMPTY) {
        bool has_exited = moment.slice && moment.slice->end == SLICE_EXITED;

        pen_text(&first, STYLE_FAINT,
                 !lane->thread ? "No watched thread ran here"
                 : has_exited  ? "It has exited"
                               : "It was not running; the window does not show why");
    } else {
        put_thread(lanes, &first, moment.slice);
        pen_printf(&first, STYLE_PLAIN, " %s CPU %d for %s", verbs[moment.state], moment.slice->cpu,
                   length.text);
        if (moment.state == LANE_WOKEN)
            pen_printf(&first, STYLE_WARNING, ": blocked, then ~%.0f%% queued",
                       100 * moment.queued_share);
        put_ending(lanes, &second, &moment);
    }
}
