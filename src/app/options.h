/* The command line. One table feeds the parser, --help, the manual page and the completions. */
#pragma once

#include "base/error.h"
#include "collect/config.h"
#include "ui/present/config.h"

/* Which commands take an option. */
enum {
    FOR_LIVE = 1 << 0,
    FOR_RECORD = 1 << 1,
    FOR_REPLAY = 1 << 2,
    FOR_DIFF = 1 << 3,
    FOR_REPORT = 1 << 4,
};

struct options {
    struct collect_config collect;
    struct ui_config ui;
    bool is_batch;
    bool has_frames;
    bool has_interval;
    uint64_t from_ns; /* counted from a file's start */
    uint64_t to_ns;   /* 0 for its end */
    bool wants_help;
    bool wants_version;
    VEC(char *) operands;
    char **command;         /* after "--", ending in NULL; or NULL */
    struct screens screens; /* empty until load_screens() */
    char *events;           /* every -e, joined */
};

struct option_row {
    char letter; /* or 0 */
    const char *name;
    const char *value;   /* its name in the help; NULL if it takes none */
    const char *choices; /* for completion, separated by spaces; or NULL */
    const char *help;
    unsigned commands;
    int (*set)(struct options *options, const char *value, struct error *error);
};

/* Ends with a row that has no name. */
extern const struct option_row option_rows[];

/* argv[0] is the program's or command's name. `command` is one FOR_ bit. 0 or -1. */
int options_parse(struct options *options, unsigned command, int argc, char **argv,
                  struct error *error);
void options_fini(struct options *options);
