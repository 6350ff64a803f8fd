/* The live collector: a thread of its own behind a feed. */
#pragma once

#include "base/error.h"
#include "collect/config.h"

/*
 * Returns once events are open and counting, or NULL with the cause and the fix. `config` outlives
 * the feed. The thread starts with the caller's signal mask.
 */
struct feed *collector_open(const struct collect_config *config, struct error *error);
