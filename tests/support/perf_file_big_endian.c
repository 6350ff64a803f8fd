#include "support/perf_file_big_endian.h"

#include "base/clock.h"
#include "collect/replay/perf_header.h"

#define CODE 0x400000
#define ATTR_SIZE 80
#define HEADER_SIZE 104
#define HOST_FEATURE 3
#define HOST_SIZE 16

/* Each digit of `sizes` is the size of the next number. */
#define PUT(out, sizes, ...) put(out, sizes, (const uint64_t[]){__VA_ARGS__})

static void put(struct bytes *out, const char *sizes, const uint64_t *numbers)
{
    for (; *sizes; sizes++, numbers++)
        for (int byte = *sizes - '0'; byte--;)
            vec_push(&out->data, (uint8_t)(*numbers >> 8 * byte));
}

static void put_attr(struct bytes *out, uint64_t config)
{
    const uint64_t sample_id_all = UINT64_C(1) << (63 - 18); /* bit fields start at the top */
    const uint64_t type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                          PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                          PERF_SAMPLE_BRANCH_STACK;

    PUT(out, "44888888888", PERF_TYPE_SOFTWARE, ATTR_SIZE, config, 300, type, 0, sample_id_all, 0,
        0, 0, PERF_SAMPLE_BRANCH_ANY);
}

static void put_records(struct bytes *out)
{
    PUT(out, "42244", PERF_RECORD_COMM, 0, 48, 7, 8);
    bytes_add(out, "ledger\0", 8);
    PUT(out, "4488", 7, 8, 0, 1);
    PUT(out, "42244888", PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 80, 7, 7, CODE, 0x1000, 0);
    bytes_add(out, "/nowhere/app\0\0\0", 16);
    PUT(out, "4488", 7, 7, 0, 1);
    PUT(out, "42288448", PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 120, 2, CODE + 0x10, 7, 8,
        5 * NS_PER_S);
    PUT(out, "8888", 3, (uint64_t)PERF_CONTEXT_USER, CODE + 0x10, CODE + 0x21);
    PUT(out, "448", 12, 0xaa, 0xbb);
    PUT(out, "8888", 1, CODE + 3, CODE + 4, UINT64_C(1) << 63);
}

static void put_host(struct bytes *out)
{
    PUT(out, "4", HOST_SIZE - 4);
    bytes_add(out, "mainframe\0\0", HOST_SIZE - 4);
}

struct bytes big_endian_perf_file(bool is_pipe_form)
{
    static const uint64_t configs[] = {PERF_COUNT_SW_DUMMY, PERF_COUNT_SW_PAGE_FAULTS};
    const uint64_t entry_size = ATTR_SIZE + 16;
    const uint64_t attrs_at = HEADER_SIZE + 16;
    const uint64_t data_at = attrs_at + 2 * entry_size;
    const uint64_t data_size = 48 + 80 + 120;
    struct bytes out = {0};

    bytes_add(&out, "2ELIFREP", 8);
    if (is_pipe_form) {
        PUT(&out, "8", 16);
        for (uint64_t i = 0; i < 2; i++) {
            PUT(&out, "422", TOOL_ATTR, 0, 8 + ATTR_SIZE + 8);
            put_attr(&out, configs[i]);
            PUT(&out, "8", i + 1);
        }
        PUT(&out, "4228", TOOL_FEATURE, 0, 16 + HOST_SIZE, HOST_FEATURE);
        put_host(&out);
        put_records(&out);
        return out;
    }
    PUT(&out, "88888888", HEADER_SIZE, entry_size, attrs_at, 2 * entry_size, data_at, data_size, 0,
        0);
    PUT(&out, "44888", 1U << HOST_FEATURE, 0, 0, 0, 0); /* in longs of 32 bits */
    PUT(&out, "88", 1, 2);
    for (uint64_t i = 0; i < 2; i++) {
        put_attr(&out, configs[i]);
        PUT(&out, "88", HEADER_SIZE + 8 * i, 8);
    }
    put_records(&out);
    PUT(&out, "88", data_at + data_size + 16, HOST_SIZE);
    put_host(&out);
    return out;
}
