/* What replay and diff have in common. */
#pragma once

#include "app/options.h"
#include "collect/replay/file_config.h"

/* It borrows from the options. */
struct file_config file_config_of(const struct options *options);
