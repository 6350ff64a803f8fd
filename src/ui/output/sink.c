#include "ui/output/sink.h"

#include "model/recording/block.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int cannot_write(const struct sink *sink, struct error *error)
{
    if (errno == EEXIST)
        return error_set(error, "%s exists already; choose another name", sink->path);
    return error_set(error, "cannot write to %s: %s", sink->path ? sink->path : "standard output",
                     strerror(errno));
}

/* Arguments may hold secrets. */
static mode_t mode_for(const struct sink *sink, mode_t otherwise)
{
    return sink->run.config->writes_args ? 0600 : otherwise;
}

/* A report can be made again, but what was recorded cannot. */
static int check_not_recorded(const char *path, struct error *error)
{
    static const char *const magics[] = {RECORDING_MAGIC, "PERFILE2", "2ELIFREP", "PERFFILE"};
    char start[RECORDING_MAGIC_SIZE] = {0};
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return 0;

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    int cause = fd < 0 || read(fd, start, sizeof start) < 0 ? errno : 0;

    if (fd >= 0)
        close(fd);
    if (cause)
        return error_set(error, "cannot tell whether %s is a recording: %s; choose another name",
                         path, strerror(cause));
    for (size_t i = 0; i < LENGTH(magics); i++)
        if (memcmp(start, magics[i], sizeof start) == 0)
            return error_set(error, "%s is a %s, which is never overwritten; choose another name",
                             path, i ? "perf.data file" : "recording");
    return 0;
}

static int open_file(struct sink *sink, enum existing_file existing, struct error *error)
{
    int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
    mode_t mode = mode_for(sink, 0666);
    int fd = open(sink->path, flags | O_CREAT | O_EXCL, mode);

    sink->is_created = fd >= 0;
    if (fd < 0 && errno == EEXIST && existing == EXISTING_REPLACED)
        fd = open(sink->path, flags | O_CREAT, mode);
    if (fd < 0)
        return cannot_write(sink, error);
    sink->run.out = must(fdopen(fd, "w"));
    return 0;
}

/* Beside the file, so that it can be renamed; under another extension, so that no one reads it. */
static char *open_draft(struct sink *sink)
{
    char *draft = xasprintf("%s.%d.tmp", sink->path, getpid());
    int fd = open(draft, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode_for(sink, 0666));

    sink->run.out = fd < 0 ? NULL : must(fdopen(fd, "w"));
    return draft;
}

static int check_draft(struct sink *sink, struct error *error)
{
    char *draft = open_draft(sink);
    int result = sink->run.out ? 0 : cannot_write(sink, error);

    if (sink->run.out) {
        fclose(sink->run.out);
        unlink(draft);
    }
    sink->run.out = NULL;
    free(draft);
    return result;
}

/* A device, a FIFO or a link is written through, never replaced. */
static bool is_replaceable(const char *path)
{
    struct stat status;

    return lstat(path, &status) != 0 || S_ISREG(status.st_mode);
}

static int open_output(struct sink *sink, enum existing_file existing, struct error *error)
{
    const struct writer *writer = sink->writer;

    if (writer->delivery == DELIVER_OWN)
        return 0;
    if (!sink->path) {
        if (writer->is_binary && isatty(STDOUT_FILENO))
            return error_usage(error, "%s is a binary format; give -o FILE or a pipe",
                               writer->name);
        sink->run.out = stdout;
        return 0;
    }
    if (existing == EXISTING_REPLACED && check_not_recorded(sink->path, error) < 0)
        return -1;
    sink->replaces = writer->delivery == DELIVER_SNAPSHOT && existing == EXISTING_REPLACED &&
                     is_replaceable(sink->path);
    return sink->replaces ? check_draft(sink, error) : open_file(sink, existing, error);
}

int sink_open(struct sink *sink, const struct writer *writer, const struct ui_config *config,
              enum existing_file existing, struct error *error)
{
    *sink = (struct sink){
        .writer = writer,
        .run.config = config,
        .path = config->output && strcmp(config->output, "-") != 0 ? config->output : NULL,
    };
    if (writer->begin && writer->begin(&sink->run, error) < 0)
        return -1;
    return open_output(sink, existing, error);
}

typedef int step_fn(struct writer_run *run, const struct scope *scope, struct error *error);

static int run_and_flush(struct sink *sink, step_fn *step, const struct scope *scope,
                         struct error *error)
{
    FILE *out = sink->run.out;

    if (step && step(&sink->run, scope, error) < 0)
        return -1;
    return out && (fflush(out) != 0 || ferror(out)) ? cannot_write(sink, error) : 0;
}

static int empty_file(struct sink *sink, struct error *error)
{
    FILE *out = sink->run.out;
    struct stat status;

    if (fstat(fileno(out), &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    if (sink->run.config->writes_args && (status.st_mode & 077) && fchmod(fileno(out), 0600) != 0)
        return error_set(error, "cannot make %s private, as --args needs: %s; choose another name",
                         sink->path, strerror(errno));
    return ftruncate(fileno(out), 0) != 0 || fseek(out, 0, SEEK_SET) != 0
               ? cannot_write(sink, error)
               : 0;
}

/* Empties a regular file before the first text, and before each snapshot. */
static int append(struct sink *sink, step_fn *step, const struct scope *scope, struct error *error)
{
    bool starts = !sink->has_output || (step && sink->writer->delivery == DELIVER_SNAPSHOT);

    if (sink->run.out && sink->path && starts && empty_file(sink, error) < 0)
        return -1;
    sink->has_output = true;
    return run_and_flush(sink, step, scope, error);
}

static int replace(struct sink *sink, const struct scope *scope, struct error *error)
{
    char *draft = open_draft(sink);
    int result = sink->run.out ? 0 : cannot_write(sink, error);
    struct stat status;

    if (sink->run.out) {
        if (stat(sink->path, &status) == 0)
            fchmod(fileno(sink->run.out), mode_for(sink, status.st_mode & 0777));
        result = run_and_flush(sink, sink->writer->interval, scope, error);
        if (fclose(sink->run.out) != 0 || (result == 0 && rename(draft, sink->path) != 0))
            result = cannot_write(sink, error);
        if (result < 0)
            unlink(draft);
    }
    sink->run.out = NULL;
    free(draft);
    return result;
}

int sink_interval(struct sink *sink, const struct scope *scope, struct error *error)
{
    int result = 0;

    if (sink->replaces)
        result = replace(sink, scope, error);
    else if (sink->writer->interval)
        result = append(sink, sink->writer->interval, scope, error);
    sink->run.written++;
    return result;
}

int sink_end(struct sink *sink, const struct scope *scope, struct error *error)
{
    return append(sink, sink->writer->end, scope, error);
}

void sink_close(struct sink *sink)
{
    if (sink->writer->close)
        sink->writer->close(&sink->run);
    if (sink->run.out && sink->path)
        fclose(sink->run.out);
    if (sink->path && sink->is_created && !sink->has_output)
        unlink(sink->path);
}
