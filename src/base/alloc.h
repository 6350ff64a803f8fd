/* Allocation that does not fail: out of memory ends the program through exit(). */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Passes on what a library allocated, ending the program if that is NULL. */
__attribute__((returns_nonnull)) void *must(void *allocated);

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) void *xmemdup(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *xasprintf(const char *format, ...) PRINTF_LIKE(1);

/* NULL gives NULL. */
char *xstrdup(const char *text);
