/* Loads two files, and has them compared. */
#include "ui/output/diff.h"
#include "app/commands.h"
#include "collect/replay/file_feed.h"

#include <poll.h>

static int load(struct model *model, const char *path, const struct options *options,
                struct error *error)
{
    struct file_config config = file_config_of(options);
    struct feed *feed = file_feed_open(path, &config, -1, error);

    if (!feed)
        return -1;
    model->input = path;
    while (!model->has_ended) {
        struct update *update = feed->next(feed);

        if (!update) {
            poll(&(struct pollfd){.fd = feed->fd, .events = POLLIN}, 1, -1);
        } else if (model_apply(model, update) < 0) {
            feed->close(feed);
            return error_set(error, "%s", model->failure);
        }
    }
    feed->close(feed);
    return model->failure ? error_set(error, "%s", model->failure) : 0;
}

int run_diff(struct options *options, struct error *error)
{
    const char *format = options->ui.format ? options->ui.format : "text";
    bool is_json = strcasecmp(format, "json") == 0;
    char **paths = options->operands.items;
    struct diff_side sides[SIDE_COUNT];
    int status = 0;

    if (!is_json && strcasecmp(format, "text") != 0)
        return error_usage(error, "diff writes text or json, not '%s'", format);
    if (strcmp(paths[SIDE_OLD], "-") == 0 && strcmp(paths[SIDE_NEW], "-") == 0)
        return error_usage(error, "only one of the two files can be standard input");
    for (enum diff_side_id side = 0; side < SIDE_COUNT; side++) {
        diff_side_init(&sides[side], paths[side]);
        if (status == 0)
            status = load(&sides[side].model, paths[side], options, error);
    }
    if (status == 0)
        status =
            diff_write(sides, &options->ui.focus, is_json ? diff_as_json : diff_as_text, error);
    for (enum diff_side_id side = 0; side < SIDE_COUNT; side++)
        diff_side_fini(&sides[side]);
    return status;
}
