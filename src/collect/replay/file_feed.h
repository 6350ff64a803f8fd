/* A recording or a perf.data, from a file or a pipe, as a feed. A thread of its own reads it. */
#pragma once

#include "collect/replay/file_config.h"
#include "model/feed.h"

/*
 * "-" is standard input. Waits for the first update, or until `quit_fd` is readable, so that a file
 * of no use gives NULL and an error at once. The path and config outlive the feed.
 */
struct feed *file_feed_open(const char *path, const struct file_config *config, int quit_fd,
                            struct error *error);
