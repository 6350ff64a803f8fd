/* The code objects of all interpreters, each read once and then only checked. Bounded. */
#pragma once

#include "collect/samplers/python/layout.h"
#include "collect/samplers/python/lines.h"
#include "collect/samplers/python/memory.h"
#include "model/definitions.h"

/* One process's interpreter. */
struct runtime {
    uint64_t key;
    uint64_t address;   /* of _PyRuntime */
    uint64_t code_type; /* of PyCode_Type */
    struct layout layout;
};

struct code_object {
    char *name;
    uint64_t name_hash;
    struct file file;
    struct line_table lines;

    /* The last look-up in `lines`. */
    uint64_t position;
    uint32_t line;

    uint64_t fields_hash;
    uint64_t born_ns;
    uint64_t trusted_until_ns;
};

/* A zeroed one is empty. */
struct codes {
    struct map by_address;
    VEC(struct code_object *) all; /* replaced ones too, which a stack in hand may refer to */
    size_t bytes;
    bool has_new; /* one that had not been read before; for the caller to clear */
};

void codes_fini(struct codes *codes);

/* Forgets them all if they have grown too large. Ends the life of what codes_get() gave. */
void codes_trim(struct codes *codes);

/* NULL if no sound code object is at the address. */
struct code_object *codes_get(struct codes *codes, struct memory *memory,
                              const struct runtime *runtime, uint64_t address, uint64_t now_ns);
