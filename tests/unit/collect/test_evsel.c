/* Rings and evsels, on a kernel that exists only in memory. */
#include "collect/abi/evsel.h"
#include "support/fake_kernel.h"
#include "support/test.h"

#include <errno.h>

#define CPUS "0,2-3"
#define CHAIN_WORDS 1000

static struct evsels evsels;
static struct cpu_set cpus;
static VEC(struct record) heard;

static int set_up(void **state)
{
    (void)state;
    fake_kernel_install();
    cpu_set_parse(&cpus, CPUS);
    evsels = (struct evsels){0};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    evsels_fini(&evsels);
    vec_each (event, &fake_kernel.events)
        assert_null(*event);
    fake_kernel_remove();
    vec_free(&heard);
    return 0;
}

static struct evsel *open_evsel(void)
{
    struct perf_event_attr attr = rings_dummy_attr();
    struct evsel *evsel = evsel_new(EVSEL_SAMPLING);
    bool is_mmap;
    int cpu;

    if (!evsels.rings.all.count)
        assert_int_equal(rings_open(&evsels.rings, -1, &cpus, &cpus, &is_mmap), 0);
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    evsel_define(evsel, &attr, &cpus);
    assert_int_equal(evsel_attach(&evsels, evsel, -1, &cpu), 0);
    return evsel;
}

/* A sample whose chain counts up from its time. `index` is among the evsel's events. */
static bool write_sample(const struct evsel *evsel, size_t index, uint64_t time_ns)
{
    uint64_t record[6 + CHAIN_WORDS] = {[3] = 7 | UINT64_C(7) << 32, [5] = CHAIN_WORDS};

    memcpy(record, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, sizeof record}, 8);
    for (size_t i = 0; i < CHAIN_WORDS; i++)
        record[6 + i] = time_ns + i;
    return fake_kernel_write(fake_kernel.events.items[evsel->fds.items[index]], record,
                             sizeof record, time_ns);
}

static void hear(void *context, const struct evsel *evsel, struct record *record)
{
    (void)context;
    for (size_t i = 0; evsel && i < CHAIN_WORDS; i++)
        require(record->sample.chain[i] == record->time_ns + i, "a record is garbled");
    vec_push(&heard, *record);
}

static void records_come_in_order_of_time(void **state)
{
    static const size_t writers[] = {2, 0, 0, 1, 2, 1, 0, 2};
    struct evsel *evsel = open_evsel();

    (void)state;
    for (size_t i = 0; i < LENGTH(writers); i++)
        write_sample(evsel, writers[i], 100 + i);
    evsels_drain(&evsels, 104, hear, NULL);
    assert_int_equal(heard.count, 5);
    evsels_drain(&evsels, 200, hear, NULL);
    assert_int_equal(heard.count, LENGTH(writers));
    for (size_t i = 0; i < LENGTH(writers); i++) {
        assert_int_equal(heard.items[i].time_ns, 100 + i);
        assert_int_equal(heard.items[i].cpu, writers[i] ? writers[i] + 1 : 0);
    }
    evsel_retire(&evsels, evsel, 0);
}

static void wrapped_records_are_whole_and_losses_are_told(void **state)
{
    struct evsel *evsel = open_evsel();
    uint64_t time_ns = 0;
    uint64_t lost = 0;

    (void)state;
    for (int lap = 0; lap < 3; lap++) {
        while (write_sample(evsel, 0, ++time_ns))
            continue;
        evsels_drain(&evsels, time_ns, hear, NULL);
    }
    vec_each (record, &heard)
        lost += record->type == PERF_RECORD_LOST ? record->lost : 0;
    assert_int_equal(lost, 2);
    /* The kernel has not told of the last loss yet, but each full ring gave two records of its own.
     */
    assert_int_equal(vec_last(&heard)->type, PERF_RECORD_LOST);
    assert_int_equal(vec_last(&heard)->time_ns, time_ns);
    assert_int_equal(heard.count - 2 - 6, time_ns - 3);
    evsel_retire(&evsels, evsel, 0);
}

static void a_replaced_evsel_hands_over_at_one_moment(void **state)
{
    struct evsel *old = open_evsel();
    struct evsel *next = open_evsel();

    (void)state;
    for (uint64_t time_ns = 1; time_ns <= 6; time_ns++) {
        write_sample(old, 0, time_ns);
        write_sample(next, 0, time_ns);
    }
    next->from_ns = 4;
    evsel_retire(&evsels, old, 4);
    evsels_drain(&evsels, 2, hear, NULL);
    evsels_drain(&evsels, 6, hear, NULL);
    assert_int_equal(heard.count, 6);
    assert_int_equal(evsels.retired.count, 0);
    evsel_retire(&evsels, next, 0);
}

static void a_thread_with_two_copies_of_an_event_is_heard_once(void **state)
{
    struct evsel *evsel = open_evsel();
    int cpu;

    (void)state;
    evsel_attach(&evsels, evsel, 7, &cpu);
    evsel->may_overlap = true;
    for (uint64_t time_ns = 1; time_ns <= 4; time_ns++) {
        write_sample(evsel, 0, time_ns);
        write_sample(evsel, 3, time_ns);
    }
    evsels_drain(&evsels, 4, hear, NULL);
    assert_int_equal(heard.count, 4);
    evsel_retire(&evsels, evsel, 0);
}

static void rings_shrink_to_the_locked_memory_that_is_left(void **state)
{
    bool is_mmap;

    (void)state;
    fake_kernel.map_limit = 4096;
    assert_int_equal(rings_open(&evsels.rings, -1, &cpus, &cpus, &is_mmap), -EPERM);
    assert_true(is_mmap);
    fake_kernel.map_limit = 3 * 516 << 10;
    assert_int_equal(rings_open(&evsels.rings, -1, &cpus, &cpus, &is_mmap), 0);
    assert_int_equal(evsels.rings.bulk_size, 256 << 10);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST_MAIN(TEST(records_come_in_order_of_time), TEST(wrapped_records_are_whole_and_losses_are_told),
          TEST(a_replaced_evsel_hands_over_at_one_moment),
          TEST(a_thread_with_two_copies_of_an_event_is_heard_once),
          TEST(rings_shrink_to_the_locked_memory_that_is_left))
