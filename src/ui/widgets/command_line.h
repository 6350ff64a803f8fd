/* A command line in less room than it needs. */
#pragma once

#include "ui/widgets/theme.h"

/* Draws all of it if it fits, and otherwise the program and the most telling words. */
void draw_command_line(struct pen *pen, struct style style, const char *text);
