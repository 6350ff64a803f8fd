/* A writer joined to its file. What the file held stays until there is something to put there. */
#pragma once

#include "ui/output/writer.h"

struct sink {
    const struct writer *writer;
    struct writer_run run;
    const char *path; /* NULL for standard output */
    bool replaces;    /* each interval goes to a new file, which then takes the path */
    bool is_created;  /* by us, so it goes again if nothing is written */
    bool has_output;
};

enum existing_file {
    EXISTING_REPLACED, /* unless it is a recording or a perf.data */
    EXISTING_REFUSED,
};

/* Each gives 0 or -1. sink_close() must follow even a failed sink_open(). */
int sink_open(struct sink *sink, const struct writer *writer, const struct ui_config *config,
              enum existing_file existing, struct error *error);
int sink_interval(struct sink *sink, const struct scope *scope, struct error *error);
int sink_end(struct sink *sink, const struct scope *scope, struct error *error);
void sink_close(struct sink *sink);

/* For the prompt. */
#define SAVE_EXTENSIONS ".pmutop .svg .folded .pb.gz .json .csv .txt .prom"

/* The extension chooses the format; any other gives a recording. */
const struct writer *save_writer(const char *path);

/*
 * Writes the scope to a new file, never over one that exists, in the format of save_writer().
 * `config` supplies --args, -e and the screen. 0 or -1.
 */
int save_scope(const char *path, const struct scope *scope, const struct ui_config *config,
               struct error *error);
