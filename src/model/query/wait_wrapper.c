#include "model/query/wait_wrapper.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The names cover programs that are linked statically. */
bool is_wait_wrapper(const struct function *function)
{
    static const char *const libraries[] = {"libc.", "libc-", "libpthread", "libstdc++", "ld-musl"};
    static const char *const names[] = {"__", "pthread_", "futex", "std::", "runtime.", "sync."};
    bool found = function->kind == FILE_KERNEL || function->kind == FILE_MARK;

    for (size_t i = 0; i < LENGTH(libraries); i++)
        found |= starts_with(function->library, libraries[i]);
    for (size_t i = 0; i < LENGTH(names); i++)
        found |= starts_with(function->name, names[i]);
    return found;
}
