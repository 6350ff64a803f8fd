#include "app/present.h"

#include "app/quit.h"
#include "app/user_screens.h"
#include "base/text.h"
#include "ui/output/batch.h"
#include "ui/output/writer.h"
#include "ui/shell/tty_restore.h"
#include "ui/shell/ui.h"

#include <unistd.h>

/* Without --format, the output's extension chooses. */
static int open_batch(struct presenter *presenter, int deadline_fd, struct error *error)
{
    struct ui_config *ui = &presenter->options->ui;
    const struct writer *writer = ui->output && !ui->format ? writer_for_path(ui->output) : NULL;
    bool is_unknown = ui->output && !ui->format && !writer && strchr(basename(ui->output), '.');

    if (!writer && !(writer = writer_named(ui->format, error)))
        return -1;
    ui->format = writer->name;
    ui->request.source_lines = writer == &pprof_writer;
    if (writer->delivery == DELIVER_WHOLE)
        quit_spare_computing();
    if (!(presenter->batch = batch_open(ui, error)))
        return -1;
    batch_set_deadline(presenter->batch, deadline_fd);
    if (is_unknown) {
        char *name = text_clean(ui->output);

        fprintf(stderr, "pmutop: writing %s to %s; --format chooses another format\n", ui->format,
                name);
        free(name);
    }
    return 0;
}

int presenter_open(struct presenter *presenter, struct options *options, struct error *error)
{
    struct ui_config *ui = &options->ui;
    struct quit_fds fds;

    *presenter = (struct presenter){.options = options};
    if (quit_watch(&fds, error) < 0)
        return -1;
    ui->quit_fd = fds.quit;

    const struct counter_screen *screen =
        load_screens(options, error) < 0 ? NULL : screens_find(ui->screens, ui->screen, error);

    if (!screen ||
        screens_check_events(ui->screens, options->collect.names_screen ? screen : NULL, error))
        return -1;
    counter_screen_events(screen, ui->request.screen_events);
    options->is_batch |= ui->format || ui->output || !isatty(STDOUT_FILENO);
    if (!options->has_frames && !options->is_batch)
        ui->focus.frames = FRAMES_BY_PROCESS;
    ui->request.waits = ui->focus.weighting == WEIGH_OFF_CPU || ui->focus.weighting == WEIGH_WALL;
    ui->request.spares_kernel_names = !options->is_batch && !ui->request.waits;
    ui->request.python = ui->focus.frames != FRAMES_NATIVE;
    if (options->is_batch)
        return open_batch(presenter, fds.deadline, error);
    tty_restore_on_crashes();
    return 0;
}

int presenter_run(struct presenter *presenter, struct feed *feed, struct error *error)
{
    return presenter->batch ? batch_run(presenter->batch, feed, error)
                            : screen_run(&presenter->options->ui, feed, error);
}

void presenter_close(struct presenter *presenter)
{
    if (presenter->batch)
        batch_close(presenter->batch);
}
