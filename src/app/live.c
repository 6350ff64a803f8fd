/* Wires the collector to the screen, to batch output or to a recording. */
#include "app/commands.h"
#include "app/launch.h"
#include "app/present.h"
#include "app/quit.h"
#include "collect/live/collector.h"

static enum launch_output output_for(const struct options *options)
{
    const char *output = options->ui.output;

    if (!options->is_batch)
        return OUTPUT_KEPT;
    return !output || strcmp(output, "-") == 0 ? OUTPUT_TO_ERROR : OUTPUT_SHARED;
}

static struct feed *open_collector(struct options *options, const struct launch *launch,
                                   struct error *error)
{
    struct collect_config *collect = &options->collect;
    enum weighting weighting = options->ui.focus.weighting;

    collect->target.launched_pid = launch->pid;
    collect->target.launched_name = launch->name;
    collect->is_interactive = !options->is_batch;
    collect->reads_args = collect->is_interactive || options->ui.writes_args;
    collect->interval_limit = options->ui.interval_limit;
    collect->request = options->ui.request;
    if (!collect->branch_filter && (weighting == WEIGH_BRANCHES || weighting == WEIGH_MISPREDICTS))
        collect->branch_filter = "any";
    return collector_open(collect, error);
}

int run_live(struct options *options, struct error *error)
{
    struct presenter presenter;
    struct launch launch = {0};
    struct feed *feed = NULL;

    options->collect.names_screen = options->ui.screen != NULL;

    int status = presenter_open(&presenter, options, error);

    if (status == 0 && options->command) {
        if (options->is_batch)
            quit_with_command();
        status = launch_hold(&launch, options->command, output_for(options), error);
    }
    if (status == 0 && !(feed = open_collector(options, &launch, error)))
        status = -1;
    if (status == 0 && launch.pid)
        status = launch_release(&launch, error);
    if (status == 0)
        status = presenter_run(&presenter, feed, error);
    presenter_close(&presenter);
    if (feed)
        feed->finish(feed);
    if (launch.pid > 0) {
        int command_status = launch_end(&launch);

        status = status ? status : command_status;
    }
    quit_settle(status);
    if (feed)
        feed->close(feed);
    return status;
}

int run_record(struct options *options, struct error *error)
{
    if (!options->ui.output)
        return error_usage(error, "record needs -o FILE, or -o - for standard output");
    options->ui.format = "recording";
    return run_live(options, error);
}
