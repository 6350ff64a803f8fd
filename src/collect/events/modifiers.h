/* The letters after an event or group, as in cycles:upp. */
#pragma once

#include "collect/events/events.h"

#define MODIFIER_LETTERS "ukhIGHpPDeSW"

bool modifiers_are_valid(const char *letters);

/* Only a group's first event can be pinned or exclusive. 0 or -1. */
int modifiers_apply(struct event *event, const char *letters, bool is_leader, struct error *error);
