/* The bytes as Go's table of functions. */

#include "collect/dso/go_table.h"
#include "fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_table table;
    struct go_function function;

    if (!go_table_parse(&table, data, size))
        return 0;
    for (uint64_t offset = 0; offset < 1 << 20; offset = offset * 2 + 7) {
        if (!go_table_find(&table, table.text_start + offset, &function))
            continue;
        assert(function.pcsp.at >= data && function.pcsp.at + function.pcsp.left <= data + size);
        assert(!memchr(function.name, 0, function.name_size));
    }
    return 0;
}
