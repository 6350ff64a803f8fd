/* What the namer keeps about one image: the frames that wait, and what jobs have found. */
#pragma once

#include "collect/dso/dso.h"
#include "collect/symbols/job.h"

struct naming {
    VEC(struct unnamed_frame) waiting;
    size_t stood_in;  /* so many of them have had a stand-in */
    struct map named; /* a file's frames, to name again: the offset gives the file key */
    struct tables tables;
    bool are_tables_stale; /* a debug file has come since they were loaded */
    uint64_t used_ns;
    uint64_t advice_hash;
    bool is_queued;
    const struct job *job; /* the one for names that runs now */
    unsigned polls_left;
    bool has_fetched; /* or is trying, or has failed */
    int fetched_fd;
};

struct naming *naming_of(struct image *image);

/* Puts all of a file's frames among the waiting again. */
void naming_redo(struct naming *naming);

/* A job with copies of what the image has. */
struct job *naming_job(struct image *image, enum job_kind kind);

/* One for the waiting frames, which it takes, and the tables. */
struct job *naming_names_job(struct images *images, struct image *image, bool wants_lines);

/* Moves what such a job has found into the update, and takes the tables back. */
void naming_take(struct images *images, struct builder *builder, struct job *job);

/* Tells what can be told of a frame without reading anything, unless it has had a name. */
void naming_stand_in(struct images *images, struct builder *builder, struct unnamed_frame frame);

/* Sets the file's advice, unless it already reads so. NULL withdraws it. */
void naming_advise(struct image *image, struct builder *builder, const char *text);
