/* Libraries that cost too much memory to load before they are needed. */
#pragma once

#include "base/alloc.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

struct library_function {
    const char *name;
    void *pointer_at;
};

/* False if it is not installed, or lacks a function. It is never unloaded. */
static inline bool library_load(const char *name, const struct library_function *functions,
                                size_t count)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);

    for (size_t i = 0; library && i < count; i++) {
        void *function = dlsym(library, functions[i].name);

        if (!function)
            return false;
        memcpy(functions[i].pointer_at, &function, sizeof function);
    }
    return library;
}
