/* Finds the user's counter screens, and mistyped events in them, which the model cannot tell. */
#pragma once

#include "app/options.h"

/* The built-in ones, then each *.ini in the configuration folder, into options->ui.screens. */
int load_screens(struct options *options, struct error *error);

/*
 * Refuses, with file and line, any name that is a near miss of a generic event or preset, and in
 * `chosen`, which may be NULL, any that is unknown here. Others may be meant for another CPU.
 */
int screens_check_events(const struct screens *screens, const struct counter_screen *chosen,
                         struct error *error);
