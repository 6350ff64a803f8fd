/* Words for what the user asked for and cannot be shown. */
#pragma once

#include "ui/present/config.h"

/* Why --screen adds no column, for the caller to free; or NULL. Ask once an interval has come. */
char *screen_shortfall(const struct ui_config *config, const struct catalog *catalog);
