/* The end of what a command prints while the screen has the terminal. */
#pragma once

#include <stdio.h>

struct output_tail;

/* Starts a thread that reads a pipe. The caller owns `*write_fd`. NULL, with errno, on failure. */
struct output_tail *output_tail_open(int *write_fd);

/* Prints what was kept, after a line on how much was not, and frees the tail. */
void output_tail_close(struct output_tail *tail, FILE *out);
