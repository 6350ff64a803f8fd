/* Saving from the screen. */
#pragma once

#include "base/error.h"
#include "ui/present/config.h"

/* For the prompt. */
#define SAVE_EXTENSIONS ".pmutop .svg .folded .pb.gz .json .csv .txt .prom"

/*
 * Writes the scope to a new file, never over one that exists. The extension chooses the format;
 * any other gives a recording. `config` supplies --args, -e and the screen. 0 or -1.
 */
int save_scope(const char *path, const struct scope *scope, const struct ui_config *config,
               struct error *error);
