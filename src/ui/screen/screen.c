#include "ui/screen/screen.h"

#include "model/figures.h"

#include <curses.h>
#include <poll.h>

static void draw(const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct task_table table;

    tasks_query(&table, scope, BY_THREAD);
    tasks_find_hot_functions(&table, scope);
    erase();
    vec_each (row, &table.rows)
        printw("%7d %-16s %5.1f %s\n", catalog->threads.items[row->thread].tid,
               catalog->threads.items[row->thread].comm,
               percent_of(row->value[THREAD_RUN_NS], (int64_t)table.duration_ns),
               catalog->functions.items[row->hot_function].name);
    task_table_fini(&table);
}

int screen_run(const struct ui_config *config, struct feed *feed, struct error *error)
{
    struct pollfd fds[] = {{0, POLLIN, 0}, {feed->fd, POLLIN, 0}, {config->quit_fd, POLLIN, 0}};
    struct model model;

    if (!newterm(NULL, stdout, stdin))
        return error_set(error, "cannot use this terminal; check TERM");
    cbreak();
    nodelay(stdscr, true);
    model_init(&model);
    while (getch() != 'q' && poll(fds, 3, -1) != 0 && !fds[2].revents) {
        for (struct update *update; (update = feed->next(feed));)
            model_apply(&model, update);
        draw(&(struct scope){&model, history_last(&model.history, 5), &config->focus});
    }
    endwin();
    model_fini(&model);
    return 0;
}
