/* Finds mistyped events in the user's screens, which the model cannot tell from real ones. */
#pragma once

#include "model/query/screens.h"

/*
 * Refuses, with file and line, any name that is a near miss of a generic event or preset, and in
 * `chosen`, which may be NULL, any that is unknown here. Others may be meant for another CPU.
 */
int screens_check_events(const struct screens *screens, const struct counter_screen *chosen,
                         struct error *error);
