/* What the symbolizer keeps about one DSO: the frames that wait, and what jobs have found. */
#pragma once

#include "collect/dso/dso.h"
#include "collect/symbols/job.h"

struct dso_symbols {
    VEC(struct unnamed_frame) waiting;
    size_t stood_in;  /* so many of them have had a stand-in */
    struct map named; /* a file's frames, to name again: the offset gives the file key */
    struct tables tables;
    bool are_tables_stale; /* a debug file has come since they were loaded */
    uint64_t used_ns;
    uint64_t advice_hash;
    bool is_queued;
    const struct symbol_job *job; /* the one for names that runs now */
    unsigned polls_left;
    bool has_fetched; /* or is trying, or has failed */
    int fetched_fd;
};

struct dso_symbols *dso_symbols_of(struct dso *dso);

/* A job with copies of what the DSO has. */
struct symbol_job *dso_job(struct dso *dso, enum job_kind kind);

/* One for the waiting frames, which it takes, and the tables. */
struct symbol_job *dso_names_job(struct dsos *dsos, struct dso *dso, bool wants_lines);

/* Moves what such a job has found into the update, and takes the tables back. */
void dso_symbols_take(struct dsos *dsos, struct builder *builder, struct symbol_job *job);

/* Tells what can be told of a frame without reading anything, unless it has had a name. */
void dso_symbols_stand_in(struct dsos *dsos, struct builder *builder, struct unnamed_frame frame);

/* Sets the file's advice, unless it already reads so. NULL withdraws it. */
void dso_symbols_advise(struct dso *dso, struct builder *builder, const char *text);
