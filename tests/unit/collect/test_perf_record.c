/* The decoder, on bytes. */
#include "base/alloc.h"
#include "collect/abi/record.h"
#include "support/test.h"

#include <string.h>

#define PAIR(first, second) ((uint64_t)(uint32_t)(second) << 32 | (uint32_t)(first))
#define TRAILED (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER PAIR(10, 11), 5000, 3, 77
#define TEXT_AB UINT64_C(0x62612f) /* "/ab" */

static uint64_t *bytes;

/* The record is alone in its allocation, so that a sanitizer sees any read past it. */
static bool decode(struct record *record, struct record_layout layout, uint32_t type, uint16_t misc,
                   const uint64_t *body, size_t words)
{
    struct perf_event_header header = {type, misc, (uint16_t)((words + 1) * sizeof *body)};

    free(bytes);
    bytes = xmalloc(header.size);
    memcpy(mempcpy(bytes, &header, sizeof header), body, words * sizeof *body);
    return record_decode(record, &layout, (const void *)bytes);
}

#define DECODE(record, layout, type, misc, ...)                         \
    decode(record, layout, type, misc, (const uint64_t[]){__VA_ARGS__}, \
           sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static const struct record_layout trailed = {.sample_type = TRAILED, .sample_id_all = true};

static const struct record_layout full = {
    .sample_type = TRAILED | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_STREAM_ID |
                   PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                   PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID,
    .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | 1U << 19,
    .user_regs_mask = 0x5,
};

/* clang-format off */
static const uint64_t full_body[] = {
    77, 0x401000, PAIR(10, 11), 5000, 0xadd, 78, 3, 1000,
    2, 900, 41, 1, 42, 2,       /* a group of two */
    2, 0x401000, 0x402000,      /* the chain */
    PAIR(12, 0xaa), 0xbb,       /* 12 raw bytes */
    1, 9, 0x10, 0x20, 0, 6,     /* a branch, its index and its counters */
    PERF_SAMPLE_REGS_ABI_64, 0x111, 0x222,
    16, 0x333, 0x444, 8,        /* half of the stack copy is filled */
};
/* clang-format on */

static void a_sample_with_every_part(void **state)
{
    struct record record;
    const struct record_sample *sample = &record.sample;

    (void)state;
    assert_true(decode(&record, full, PERF_RECORD_SAMPLE, 0, full_body, LENGTH(full_body)));
    assert_true(record.id == 77 && record.pid == 10 && record.tid == 11 && record.cpu == 3);
    assert_true(record.time_ns == 5000 && sample->ip == 0x401000 && sample->period == 1000);
    assert_true(sample->read_words == 6 && sample->read[4] == 42);
    assert_true(sample->chain_length == 2 && sample->chain[1] == 0x402000);
    assert_true(sample->branch_count == 1 && sample->branches[0].to == 0x20);
    assert_true(sample->regs[1] == 0x222);
    assert_true(sample->stack_room == 16 && sample->stack_size == 8 && sample->stack[0] == 0x33);
}

static void cut_anywhere_it_is_refused(void **state)
{
    struct record record;

    (void)state;
    for (size_t words = 0; words < LENGTH(full_body); words++)
        assert_false(decode(&record, full, PERF_RECORD_SAMPLE, 0, full_body, words));
}

static void no_length_can_overflow(void **state)
{
    static const size_t lengths[] = {8, 14, 17, 19, 28, 31};
    static const uint64_t lies[] = {UINT64_MAX, UINT64_MAX / 3 + 0x7ffffff1, 0x80000000fffffff8};
    uint64_t body[LENGTH(full_body)];
    struct record record;

    (void)state;
    for (size_t i = 0; i < LENGTH(lengths) * LENGTH(lies); i++) {
        memcpy(body, full_body, sizeof body);
        body[lengths[i / LENGTH(lies)]] = lies[i % LENGTH(lies)];
        assert_false(decode(&record, full, PERF_RECORD_SAMPLE, 0, body, LENGTH(body)));
    }
}

static void a_kernel_thread_has_no_registers_or_stack(void **state)
{
    struct record_layout layout = {.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                   .user_regs_mask = 0xff};
    struct record record;

    (void)state;
    assert_true(DECODE(&record, layout, PERF_RECORD_SAMPLE, 0, 0, 0));
    assert_null(record.sample.regs);
    assert_null(record.sample.stack);
    assert_int_equal(record.tid, -1);
}

static void a_build_id_is_believed_only_if_it_was_asked_for(void **state)
{
    static const uint64_t body[] = {PAIR(20, 21), 0x1000, 0x2000, 0x3000,  PAIR(20, 1),
                                    99,           7,      5,      TEXT_AB, TRAILER};
    struct record_layout asked = trailed;
    struct record record;

    (void)state;
    assert_true(decode(&record, trailed, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, body,
                       LENGTH(body)));
    assert_true(record.type == PERF_RECORD_MMAP && record.pid == 20 && record.time_ns == 5000);
    assert_true(record.mmap.inode == 99 && record.mmap.major == 20 && !record.mmap.build_id);
    assert_string_equal(record.mmap.path, "/ab");
    asked.has_build_ids = true;
    assert_true(decode(&record, asked, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, body,
                       LENGTH(body)));
    assert_true(record.mmap.build_id_size == 20 && record.mmap.inode == 0);
}

static void a_name_must_end_before_the_trailer(void **state)
{
    struct record record;

    (void)state;
    assert_true(DECODE(&record, trailed, PERF_RECORD_COMM, 0, PAIR(20, 21), TEXT_AB, TRAILER));
    assert_string_equal(record.comm, "/ab");
    assert_false(DECODE(&record, trailed, PERF_RECORD_COMM, 0, PAIR(20, 21), UINT64_MAX, TRAILER));
}

static void other_records_name_their_parties(void **state)
{
    struct record record;

    (void)state;
    assert_true(
        DECODE(&record, trailed, PERF_RECORD_FORK, 0, PAIR(20, 10), PAIR(21, 11), 4999, TRAILER));
    assert_true(record.pid == 20 && record.tid == 21 && record.other.tid == 11);
    assert_true(DECODE(&record, trailed, PERF_RECORD_SWITCH_CPU_WIDE, 0, PAIR(30, 31), TRAILER));
    assert_true(record.tid == 11 && record.other.tid == 31 && record.cpu == 3 && record.id == 77);
    assert_true(DECODE(&record, trailed, PERF_RECORD_LOST, 0, 77, 230, TRAILER));
    assert_int_equal(record.lost, 230);
    assert_true(DECODE(&record, trailed, 60, 0, 1, 2, TRAILER));
    assert_int_equal(record.time_ns, 5000);
}

TEST_MAIN(cmocka_unit_test(a_sample_with_every_part), cmocka_unit_test(cut_anywhere_it_is_refused),
          cmocka_unit_test(no_length_can_overflow),
          cmocka_unit_test(a_kernel_thread_has_no_registers_or_stack),
          cmocka_unit_test(a_build_id_is_believed_only_if_it_was_asked_for),
          cmocka_unit_test(a_name_must_end_before_the_trailer),
          cmocka_unit_test(other_records_name_their_parties))
