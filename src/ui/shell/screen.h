/* The interactive screen. */
#pragma once

#include "base/error.h"
#include "ui/present/config.h"

/* Runs until the user quits or quit_fd is readable, and restores the terminal. 0 or -1. */
int screen_run(const struct ui_config *config, struct feed *feed, struct error *error);
