/* Wires the collector to the screen or to batch output. */
#include "app/commands.h"
#include "app/launch.h"
#include "app/quit.h"
#include "collect/collector.h"
#include "ui/batch/batch.h"
#include "ui/screen/screen.h"

#include <unistd.h>

static void settle(struct options *options)
{
    struct collect_config *collect = &options->collect;
    struct ui_config *ui = &options->ui;

    options->is_batch |= ui->format || ui->output || !isatty(STDOUT_FILENO);
    if (!options->has_frames && !options->is_batch)
        ui->focus.frames = FRAMES_BY_PROCESS;
    collect->is_interactive = !options->is_batch;
    collect->reads_args = collect->is_interactive || ui->writes_args;
    collect->interval_limit = ui->interval_limit;
    collect->wishes.waits =
        ui->focus.weighting == WEIGH_OFF_CPU || ui->focus.weighting == WEIGH_WALL;
    collect->wishes.python = ui->focus.frames != FRAMES_NATIVE;
    ui->wishes = collect->wishes;
}

static enum launch_output output_for(const struct options *options)
{
    const char *output = options->ui.output;

    if (!options->is_batch)
        return OUTPUT_KEPT;
    return !output || strcmp(output, "-") == 0 ? OUTPUT_TO_ERROR : OUTPUT_SHARED;
}

static int watch(struct options *options, struct batch *batch, struct launch *launch,
                 struct error *error)
{
    options->ui.quit_fd = quit_watch(batch ? launch->pid : 0);

    struct feed *feed = collector_open(&options->collect, error);

    if (!feed)
        return -1;

    int status = launch->pid ? launch_release(launch, error) : 0;

    if (status == 0)
        status = batch ? batch_run(batch, feed, error) : screen_run(&options->ui, feed, error);
    feed->close(feed);
    return status;
}

int run_live(struct options *options, struct error *error)
{
    struct launch launch = {0};
    struct batch *batch = NULL;
    int status = 0;

    settle(options);
    if (options->is_batch && !(batch = batch_open(&options->ui, error)))
        return -1;
    if (options->command) {
        status = launch_hold(&launch, options->command, output_for(options), error);
        options->collect.target.launched_pid = launch.pid;
        options->collect.target.launched_name = launch.name;
    }
    if (status == 0)
        status = watch(options, batch, &launch, error);
    if (batch)
        batch_close(batch);
    if (launch.pid > 0) {
        int command_status = launch_end(&launch);

        status = status ? status : command_status;
    }
    return status;
}

int run_record(struct options *options, struct error *error)
{
    if (!options->ui.output)
        return error_usage(error, "record needs -o FILE, or -o - for standard output");
    options->ui.format = "recording";
    return run_live(options, error);
}
