/* Other people's text, made safe to print. */
#pragma once

/* Room for the name of a thread. */
#define COMM_SIZE 64

/*
 * A copy that is valid UTF-8 and moves no cursor: each control character, direction override and
 * stray byte becomes '?'. The caller frees it. NULL gives NULL.
 */
char *text_clean(const char *text);
