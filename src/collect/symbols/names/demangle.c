#include "collect/symbols/names/demangle.h"

#include "base/alloc.h"
#include "base/hash.h"

#include <setjmp.h>
#include <stdbool.h>

/* The header declares libiberty's allocators too, which have the names of ours. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

/* A short name can refer to its own parts so often that it would unfold for ever. */
#define UNFOLDED_LIMIT (1 << 16)

struct output {
    char text[DEMANGLED_LIMIT];
    size_t length; /* of the whole name */
    jmp_buf too_long;
};

static void append(const char *part, size_t size, void *context)
{
    struct output *output = context;

    if (output->length < DEMANGLED_LIMIT) {
        size_t room = DEMANGLED_LIMIT - output->length;

        memcpy(output->text + output->length, part, size < room ? size : room);
    }
    output->length += size;
    if (output->length > UNFOLDED_LIMIT)
        longjmp(output->too_long, 1);
}

static bool unfold(struct output *output, const char *name)
{
    if (setjmp(output->too_long))
        return true;
    /* Rust's older names are valid C++ names too. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, output))
        return true;
    output->length = 0;
    return cplus_demangle_v3_callback(name, DMGL_NO_RECURSE_LIMIT, append, output);
}

char *demangle(const char *name)
{
    struct output output = {.length = 0};
    char *bare = xstrdup(name);
    char *suffix = strstr(bare, ".llvm.");

    /* Link-time optimisation adds a number that differs from build to build. */
    if (suffix && suffix != bare)
        *suffix = '\0';

    bool is_mangled = bare[0] == '_' && unfold(&output, bare) && output.length;
    const char *text = is_mangled ? output.text : bare;
    size_t length = is_mangled ? output.length : strlen(bare);

    /* The hash keeps apart names that differ only in what is cut off. */
    char *result = length <= DEMANGLED_LIMIT ? xasprintf("%.*s", (int)length, text)
                                             : xasprintf("%.*s#%04x...", DEMANGLED_LIMIT - 8, text,
                                                         (unsigned)(hash_text(bare) & 0xffff));

    free(bare);
    return result;
}
