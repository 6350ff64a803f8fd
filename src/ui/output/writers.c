/* The table of output formats. */
#include "ui/output/writer.h"

/* The first is the default. */
static const struct writer *const writers[] = {
    &text_writer,  &json_writer, &csv_writer,         &folded_writer,
    &pprof_writer, &svg_writer,  &openmetrics_writer, &recording_writer,
};

const struct writer *writer_named(const char *name, struct error *error)
{
    char offered[256] = "";
    char *end = offered;

    for (size_t i = 0; i < LENGTH(writers); i++) {
        if (!name || strcasecmp(name, writers[i]->name) == 0)
            return writers[i];
        if (!writers[i]->is_unlisted)
            end = stpcpy(stpcpy(end, i ? ", " : ""), writers[i]->name);
    }
    error_usage(error, "unknown format '%s'; use one of: %s", name, offered);
    return NULL;
}

static bool has_extension(const char *path, const char *extensions)
{
    size_t path_length = strlen(path);

    for (const char *at = extensions; at && *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");

        if (path_length > length && strncasecmp(path + path_length - length, at, length) == 0)
            return true;
        at += length;
    }
    return false;
}

const struct writer *writer_for_path(const char *path)
{
    for (size_t i = 0; i < LENGTH(writers); i++)
        if (has_extension(path, writers[i]->extensions))
            return writers[i];
    return has_extension(path, ".pmutop") ? &recording_writer : NULL;
}
