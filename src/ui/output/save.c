/* Saving from the screen. */

#include "ui/output/sink.h"

static int write_scope(struct sink *sink, const struct scope *scope, struct error *error)
{
    /* A snapshot has room for one set of figures, so it gets those of the whole span. */
    size_t step = sink->writer->delivery == DELIVER_SNAPSHOT ? scope->span.count : 1;

    for (size_t i = 0; i < scope->span.count; i += step) {
        struct scope part = {scope->model, {scope->span.items + i, step}, scope->focus};

        if (sink_interval(sink, &part, error) < 0)
            return -1;
    }
    return sink_end(sink, scope, error);
}

const struct writer *save_writer(const char *path)
{
    const struct writer *writer = writer_for_path(path);

    return writer ? writer : &recording_writer;
}

int save_scope(const char *path, const struct scope *scope, const struct ui_config *config,
               struct error *error)
{
    struct ui_config own = *config;
    struct sink sink;

    if (!*path || strcmp(path, "-") == 0)
        return error_set(error, "'%s' is not a file name", path);
    if (!scope->span.count)
        return error_set(error, "nothing has been measured yet");
    own.output = path;
    own.focus = *scope->focus;
    own.focus.folds_kernel = own.focus.folds_idle_waits = false;

    int result = sink_open(&sink, save_writer(path), &own, EXISTING_REFUSED, error);

    if (result == 0)
        result = write_scope(&sink, &(struct scope){scope->model, scope->span, &own.focus}, error);
    if (result < 0)
        sink.has_output = false; /* half a file would only take the name from the next try */
    sink_close(&sink);
    return result;
}
