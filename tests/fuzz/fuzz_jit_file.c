/* The bytes as a perf map and as a jitdump file, each written in two parts. */
#include "collect/symbols/names/jit_file.h"
#include "fuzz/fuzz.h"
#include "support/memory_file.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
        struct jit_file parts = {.format = format, .fd = memory_file(data, size / 2)};
        struct jit_file whole = parts;

        jit_file_update(&parts);
        memory_file_add(parts.fd, data + size / 2, size - size / 2);
        jit_file_update(&parts);
        jit_file_update(&whole);
        assert(parts.entries.count == whole.entries.count);
        vec_each (entry, &parts.entries)
            free(jit_file_name(&parts, entry));
        vec_free(&parts.entries);
        vec_free(&whole.entries);
        close(parts.fd);
    }
    return 0;
}
