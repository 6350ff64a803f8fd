/* Libraries that cost too much time or memory to load before they are needed. */
#pragma once

#include <stddef.h>

struct library_function {
    const char *name;
    void *pointer_at;
};

/* A row that points `holder.name` at the function whose name is `prefix` and then `name`. */
#define LIBRARY_FUNCTION(holder, prefix, name) \
    {                                          \
#prefix #name, &(holder).name          \
    }

/* Sets the pointers, and gives dlopen()'s handle. NULL if it is not installed, or lacks one. */
void *library_load(const char *name, const struct library_function *functions, size_t count);
