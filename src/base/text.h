/* Strings, and other people's text made safe to print. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Room for the name of a thread. */
#define COMM_SIZE 64

/*
 * A copy that is valid UTF-8 and moves no cursor: each control character, direction override and
 * stray byte becomes '?'. The caller frees it. NULL gives NULL.
 */
char *text_clean(const char *text);

static inline bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}
