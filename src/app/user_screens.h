/* Finds the user's counter screens. */
#pragma once

#include "app/options.h"

/* The built-in ones, then each *.ini in the configuration folder, into options->ui.screens. */
int load_screens(struct options *options, struct error *error);
