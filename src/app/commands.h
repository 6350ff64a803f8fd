/* What pmutop can be asked to do. */
#pragma once

#include "app/options.h"
#include "collect/replay/file_config.h"

struct command {
    const char *name; /* "" for the live monitor */
    const char *usage;
    const char *help;
    unsigned kind; /* a FOR_ bit */
    size_t least_operands;
    size_t most_operands;

    /* The exit status, or -1. Whatever it leaves in `error` is printed. */
    int (*run)(struct options *options, struct error *error);
};

/* Ends with a row that has no name. */
extern const struct command commands[];

int run_live(struct options *options, struct error *error);
int run_record(struct options *options, struct error *error);
int run_replay(struct options *options, struct error *error);
int run_diff(struct options *options, struct error *error);
int run_list(struct options *options, struct error *error);
int run_info(struct options *options, struct error *error);
int run_doctor(struct options *options, struct error *error);

/* It borrows from the options. */
struct file_config file_config_of(const struct options *options);
