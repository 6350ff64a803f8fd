/* Wires a file to the screen or to batch output. */
#include "app/commands.h"
#include "app/present.h"
#include "app/quit.h"
#include "collect/replay/file_feed.h"

#include <sys/stat.h>
#include <unistd.h>

struct file_config file_config_of(const struct options *options)
{
    return (struct file_config){
        .interval_ns = options->has_interval ? options->collect.interval_ns : 0,
        .interval_limit = options->ui.interval_limit,
        .from_ns = options->from_ns,
        .to_ns = options->to_ns,
        .events = options->events,
        .wants_source_lines = options->ui.request.source_lines,
        .downloads_debug_files = options->ui.request.downloads_debug_files,
        .focus = &options->ui.focus,
    };
}

/* "-" and NULL stand for the descriptor. */
static bool stat_of(struct stat *status, const char *path, int fd)
{
    return (path && strcmp(path, "-") != 0 ? stat(path, status) : fstat(fd, status)) == 0;
}

static int check_output(const char *path, const char *output, struct error *error)
{
    struct stat from;
    struct stat to;

    if (stat_of(&from, path, STDIN_FILENO) && stat_of(&to, output, STDOUT_FILENO) &&
        S_ISREG(from.st_mode) && from.st_dev == to.st_dev && from.st_ino == to.st_ino)
        return error_usage(error, "the output would overwrite %s, which is being replayed",
                           output ? output : path);
    return 0;
}

static int show(struct presenter *presenter, const char *path, struct error *error)
{
    struct options *options = presenter->options;
    struct file_config config = file_config_of(options);

    config.is_interactive = !options->is_batch;
    options->ui.input = path;

    struct feed *feed = file_feed_open(path, &config, options->ui.quit_fd, error);

    if (!feed)
        return -1;

    int status = presenter_run(presenter, feed, error);

    quit_settle(status);
    feed->close(feed);
    return status;
}

int run_replay(struct options *options, struct error *error)
{
    const char *path = options->operands.items[0];
    struct presenter presenter;

    if (check_output(path, options->ui.output, error) < 0)
        return -1;
    options->ui.focus.has_cpus = options->collect.target.has_cpus;
    options->ui.focus.cpus = options->collect.target.cpus;

    int status = presenter_open(&presenter, options, error);

    if (status == 0)
        status = show(&presenter, path, error);
    presenter_close(&presenter);
    return status;
}
