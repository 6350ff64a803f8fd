/* The screen's loop: it sleeps until a key, an update or a signal comes. */
#include "base/clock.h"
#include "model/path.h"
#include "ui/present/shortfall.h"
#include "ui/shell/terminal.h"
#include "ui/shell/ui.h"

#include <malloc.h>
#include <poll.h>
#include <sys/param.h>

#define FEED_TURN_NS (10 * NS_PER_MS) /* how long keys wait for a feed that has much to give */
#define NAMES_WAIT_NS (30 * NS_PER_MS)
#define FRAME_GAP_NS (40 * NS_PER_MS)
#define LOADING_GAP_NS (250 * NS_PER_MS)
#define TRIM_GAP_NS (20 * NS_PER_S)
#define NEVER UINT64_MAX

struct loop {
    struct ui ui;
    struct terminal terminal;
    bool has_more; /* the feed was left before it ran dry */
    uint64_t drawn_ns;
    uint64_t due_ns;
    uint64_t trimmed_ns;
};

static void show(struct loop *loop)
{
    terminal_show(&loop->terminal, &loop->ui.canvas);
    loop->drawn_ns = monotonic_ns();
    loop->due_ns = loop->ui.owes_frame ? loop->drawn_ns + FRAME_GAP_NS : NEVER;
}

static bool has_enough(const struct ui *ui)
{
    return ui->config->interval_limit && ui->model.interval_total >= ui->config->interval_limit;
}

/* Names come just after their interval, and one frame can serve both. */
static void plan_frame(struct loop *loop)
{
    struct model *model = &loop->ui.model;
    struct span last = history_last(&model->history, 1);
    uint64_t due_ns = loop->drawn_ns + (loop->has_more ? LOADING_GAP_NS : FRAME_GAP_NS);

    if (!loop->has_more && last.count && !catalog_has_names(&model->catalog, last.items[0]))
        due_ns = MAX(due_ns, monotonic_ns() + NAMES_WAIT_NS);
    loop->due_ns = MIN(loop->due_ns, due_ns);
}

/* Intervals lie in the collector's heap, so what they free is of no use to the catalog or queries.
 */
static void give_back_memory(struct loop *loop)
{
    const struct model *model = &loop->ui.model;

    if (model->history.bytes > model->budget_bytes / 8 &&
        monotonic_ns() > loop->trimmed_ns + TRIM_GAP_NS) {
        malloc_trim(0);
        loop->trimmed_ns = monotonic_ns();
    }
}

static void say_shortfall(struct ui *ui)
{
    char *text = screen_shortfall(ui->config, &ui->model.catalog);

    if (text)
        ui_say(ui, "%s", text);
    free(text);
}

static void take_updates(struct loop *loop)
{
    struct ui *ui = &loop->ui;
    uint64_t until_ns = monotonic_ns() + FEED_TURN_NS;
    struct update *update;

    loop->has_more = false;
    while (!loop->has_more && (update = ui->feed->next(ui->feed))) {
        bool had_enough = has_enough(ui);
        bool is_first = update->interval && !ui->model.interval_total;

        model_apply(&ui->model, update);
        if (is_first)
            say_shortfall(ui);
        if (has_enough(ui) && !had_enough && !ui->model.has_ended)
            ui->feed->finish(ui->feed);
        loop->has_more = monotonic_ns() > until_ns;
    }
    if (ui->model.version != ui->drawn_version)
        plan_frame(loop);
    give_back_memory(loop);
}

static void take_keys(struct loop *loop)
{
    uint64_t began_ns = monotonic_ns();
    int x = 0;
    int y = 0;

    loop->ui.is_done |= terminal_is_gone(&loop->terminal);
    for (int code; !loop->ui.is_done && (code = terminal_read(&loop->terminal, &x, &y));) {
        ui_press(&loop->ui, code, x, y);
        /* Keys may come faster than a long window can be drawn. */
        if (monotonic_ns() > MAX(loop->drawn_ns, began_ns) + LOADING_GAP_NS)
            show(loop);
    }
    if (!loop->ui.is_done)
        show(loop);
}

/* A live run ends after -n intervals; a file stays to browse. */
static bool is_over(const struct ui *ui)
{
    return ui->is_done ||
           (ui->feed->is_live && has_enough(ui) && ui->drawn_version == ui->model.version) ||
           (ui->model.failure && !ui->model.interval_total);
}

static int wait_ms(const struct loop *loop)
{
    uint64_t now_ns = monotonic_ns();

    if (loop->has_more || loop->due_ns <= now_ns)
        return 0;
    return loop->due_ns == NEVER ? -1 : (int)((loop->due_ns - now_ns) / NS_PER_MS + 1);
}

static void run(struct loop *loop)
{
    enum {
        KEYS,
        SIGNALS,
        FEED,
        QUIT
    };
    struct ui *ui = &loop->ui;
    struct pollfd fds[] = {
        [KEYS] = {.fd = loop->terminal.key_fd, .events = POLLIN},
        [SIGNALS] = {.fd = loop->terminal.signal_fd, .events = POLLIN},
        [FEED] = {.fd = ui->feed->fd, .events = POLLIN},
        [QUIT] = {.fd = ui->config->quit_fd, .events = POLLIN},
    };

    loop->has_more = true;
    while (!is_over(ui)) {
        if (poll(fds, LENGTH(fds), wait_ms(loop)) < 0)
            continue;
        if (fds[QUIT].revents)
            return;
        if (fds[SIGNALS].revents) {
            if (!terminal_attend(&loop->terminal, &ui->canvas, ui->config->quit_fd))
                return;
            ui_draw(ui);
            show(loop);
        } else if (fds[KEYS].revents) {
            take_keys(loop);
        }
        if (fds[FEED].revents || loop->has_more || fds[FEED].fd < 0)
            take_updates(loop);
        if (ui->model.has_ended && (fds[FEED].revents & ~POLLIN))
            fds[FEED].fd = -1;
        if (loop->due_ns <= monotonic_ns()) {
            ui_draw(ui);
            show(loop);
        }
    }
}

int screen_run(const struct ui_config *config, struct feed *feed, struct error *error)
{
    struct loop loop = {0};

    if (!terminal_await_foreground(config->quit_fd))
        return 0;
    if (ui_init(&loop.ui, config, feed, error))
        return -1;

    int result = terminal_open(&loop.terminal, &loop.ui.canvas, error);

    if (result == 0) {
        run(&loop);
        terminal_close(&loop.terminal);
    }
    if (loop.ui.model.failure)
        result = error_set(error, "%s", loop.ui.model.failure);
    ui_fini(&loop.ui);
    return result;
}
