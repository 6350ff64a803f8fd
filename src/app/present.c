#include "app/present.h"

#include "app/user_screens.h"
#include "ui/output/batch.h"
#include "ui/shell/ui.h"

#include <unistd.h>

int presenter_open(struct presenter *presenter, struct options *options, struct error *error)
{
    struct ui_config *ui = &options->ui;

    *presenter = (struct presenter){.options = options};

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
    ui->request.source_lines = ui->format && strcmp(ui->format, "pprof") == 0;
    ui->request.spares_kernel_names = !options->is_batch && !ui->request.waits;
    ui->request.python = ui->focus.frames != FRAMES_NATIVE;
    return options->is_batch && !(presenter->batch = batch_open(ui, error)) ? -1 : 0;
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
