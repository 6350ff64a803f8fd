/* What to install or do about missing names. The caller frees each text. */
#pragma once

#include "collect/dso/binary.h"

/* How to get the file's symbols and debug information. */
char *advice_for_binary(const struct binary *binary);

char *advice_for_jit(const char *program, int pid, const char *map_path, bool has_file);
