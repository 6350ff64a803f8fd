/* How much of a terminal text takes, in the calling thread's locale. */
#pragma once

#include <wchar.h>

/* Reads one character and moves past it. What cannot be shown gives '?'. */
wchar_t text_next(const char **text);
/* Both in cells. */
int character_width(wchar_t character);
int text_width(const char *text);

/* How many of the text's bytes fit in so many cells. */
size_t text_fit(const char *text, int width);
