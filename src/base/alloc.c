#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *must(void *allocated)
{
    if (!allocated) {
        fputs("pmutop: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return allocated;
}

void *xmalloc(size_t size)
{
    return must(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return must(reallocarray(old, count ? count : 1, size));
}

void *xmemdup(const void *bytes, size_t size)
{
    void *copy = xmalloc(size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}

char *xstrdup(const char *text)
{
    return text ? must(strdup(text)) : NULL;
}
