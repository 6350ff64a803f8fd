/* The unwinder on this process's own stacks, with libunwind as the oracle. */
/* guest: --cpus 1 */
#include "collect/unwind/rules.h"
#include "os/file.h"
#include "support/sampled.h"
#include "support/test.h"

#include <errno.h>
#include <libunwind.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define CAPTURES 100

struct capture {
    struct registers registers;
    uint64_t pcs[128];
    size_t depth;
    uint8_t stack[48 << 10];
    size_t stack_size;
    uint64_t regs[REGISTER_COUNT];
};

static struct own_unwinder own;
static struct capture *captures;
static volatile sig_atomic_t capture_count;

static NOT_INLINED void take(struct capture *capture)
{
    unw_context_t context;
    unw_cursor_t cursor;

    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    for (int number = 0; number < REGISTER_COUNT; number++)
        unw_get_reg(&cursor, number, &capture->registers.value[number]);
    capture->registers.value[REGISTER_PC] = 0;
    unw_get_reg(&cursor, UNW_REG_IP, &capture->registers.value[REGISTER_PC]);
    capture->stack_size = memory_read(&own.maps, capture->registers.value[REGISTER_SP],
                                      capture->stack, sizeof capture->stack);
    capture->depth = 0;
    do
        unw_get_reg(&cursor, UNW_REG_IP, &capture->pcs[capture->depth++]);
    while (capture->depth < LENGTH(capture->pcs) && unw_step(&cursor) > 0);
}

static struct record record_of(struct capture *capture, size_t size)
{
    return sampled_record(&capture->registers, capture->regs, capture->stack, size);
}

static struct trace unwind(const struct record *record, uint64_t thread_key)
{
    return unwind_sample(own.unwinder, &own.maps, thread_key, record);
}

/* A caller's place is the byte before its return address; an interrupted frame's is exact. */
static void check_places(const struct place *places, const uint64_t *pcs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct place expected = maps_place(&own.maps, pcs[i]);

        require(places[i].file->key == expected.file->key &&
                    expected.offset - places[i].offset <= 1,
                "frame %zu is not at %s+%#lx", i, expected.file->path, expected.offset);
    }
}

static void on_timer(int number)
{
    int error = errno;

    (void)number;
    if (capture_count < CAPTURES) {
        take(&captures[capture_count]);
        capture_count++;
    }
    errno = error;
}

static int compare_as_text(const void *a, const void *b)
{
    char texts[2][32];

    snprintf(texts[0], sizeof texts[0], "%g", *(const int *)a / 7.0);
    snprintf(texts[1], sizeof texts[1], "%g", *(const int *)b / 7.0);
    return COMPARE(strtod(texts[0], NULL), strtod(texts[1], NULL));
}

static void agrees_with_libunwind_wherever_a_signal_falls(void **state)
{
    (void)state;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_timer}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    while (capture_count < CAPTURES) {
        int numbers[64];

        for (int i = 0; i < 64; i++)
            numbers[i] = i * 7919 % 101;
        qsort(numbers, LENGTH(numbers), sizeof *numbers, compare_as_text);
    }
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);

    int compared = 0;

    for (struct capture *capture = captures; capture < captures + CAPTURES; capture++) {
        struct record record = record_of(capture, capture->stack_size);
        struct trace trace = unwind(&record, 1);

        assert_int_equal(trace.quality, STACK_WHOLE);
        assert_in_range(trace.stack_needed, 1, capture->stack_size);
        /* On arm64 libunwind loses its way in PLT stubs, which have no table. */
        if (HAS_LINK_REGISTER && trace.count != capture->depth)
            continue;
        assert_int_equal(trace.count, capture->depth);
        check_places(trace.places, capture->pcs, trace.count);
        compared++;
    }
    assert_true(compared > CAPTURES * 3 / 4);
}

/* It has a frame pointer whatever the compiler's options. */
static NOT_INLINED void descend(int depth, void (*at_bottom)(struct capture *),
                                struct capture *capture)
{
    char array[512];

    KEEP(array);
    KEEP(__builtin_frame_address(0));
    if (depth)
        descend(depth - 1, at_bottom, capture);
    else
        at_bottom(capture);
    KEEP(array);
}

static void short_copy_is_cut_or_joined_within_its_thread(void **state)
{
    (void)state;
    descend(20, take, captures);

    struct record whole = record_of(captures, captures->stack_size);
    struct record part = record_of(captures, 6000);
    struct trace trace = unwind(&part, 2);

    assert_int_equal(trace.quality, STACK_TRUNCATED);
    assert_string_equal(trace.places[trace.count - 1].name, MARK_TRUNCATED);
    assert_true(trace.stack_needed > 6000);
    check_places(trace.places, captures->pcs, trace.count - 1);

    assert_int_equal(unwind(&whole, 2).quality, STACK_WHOLE);
    assert_int_equal(unwind(&part, 3).quality, STACK_TRUNCATED);
    trace = unwind(&part, 2);
    assert_int_equal(trace.quality, STACK_JOINED);
    assert_int_equal(trace.count, captures->depth + 1);
    assert_string_equal(trace.places[captures->depth].name, MARK_JOINED);
    check_places(trace.places, captures->pcs, captures->depth);
}

static void frame_seen_under_two_callers_is_not_joined(void **state)
{
    (void)state;
    descend(20, take, &captures[0]);
    descend(20, take, &captures[1]);

    struct record first = record_of(&captures[0], captures[0].stack_size);
    struct record second = record_of(&captures[1], captures[1].stack_size);
    struct record part = record_of(&captures[0], 6000);

    assert_int_equal(unwind(&part, 4).quality, STACK_TRUNCATED);
    unwind(&first, 4);
    assert_int_equal(unwind(&part, 4).quality, STACK_JOINED);
    unwind(&second, 4);
    assert_int_equal(unwind(&part, 4).quality, STACK_TRUNCATED);
}

static void samples_that_cannot_be_walked_keep_their_place(void **state)
{
    (void)state;
    take(captures);

    struct record bare = {.misc = PERF_RECORD_MISC_USER, .sample.ip = captures->pcs[0]};
    struct record narrow = record_of(captures, captures->stack_size);
    struct trace trace = unwind(&bare, 5);

    assert_int_equal(trace.quality, STACK_ABSENT);
    assert_int_equal(trace.count, 1);
    check_places(trace.places, captures->pcs, 1);

    narrow.sample.regs_abi = PERF_SAMPLE_REGS_ABI_32;
    trace = unwind(&narrow, 5);
    assert_int_equal(trace.quality, STACK_TRUNCATED);
    assert_int_equal(trace.count, 2);
    check_places(trace.places, captures->pcs, 1);
}

static volatile uintptr_t handler_s_caller;

static void note_caller(int number)
{
    (void)number;
    handler_s_caller = (uintptr_t)__builtin_return_address(0);
}

static uint64_t signal_trampoline(void)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = note_caller}, NULL);
    raise(SIGUSR2);
    return handler_s_caller;
}

static void signal_frame_that_leads_nowhere_is_cut(void **state)
{
    static const uint64_t zeros[512];
    struct registers registers = {0};
    uint64_t regs[REGISTER_COUNT];

    (void)state;
    registers.value[REGISTER_PC] = signal_trampoline();
    registers.value[REGISTER_SP] = (uintptr_t)zeros;

    struct record record = sampled_record(&registers, regs, zeros, sizeof zeros);
    struct trace trace = unwind(&record, 7);

    assert_int_equal(trace.quality, STACK_TRUNCATED);
    assert_int_equal(trace.count, 2);
}

static void chain_ends_before_its_first_junk_address(void **state)
{
    (void)state;
    descend(2, take, captures);

    uint64_t chain[] = {PERF_CONTEXT_USER, captures->pcs[1], captures->pcs[2], 0x10,
                        captures->pcs[3]};
    struct record record = {.misc = PERF_RECORD_MISC_USER,
                            .sample = {.chain = chain, .chain_length = LENGTH(chain)}};
    struct trace trace = unwind(&record, 6);

    assert_int_equal(trace.quality, STACK_TRUNCATED);
    assert_int_equal(trace.count, 3);
    check_places(trace.places, captures->pcs + 1, 2);
}

static NOT_INLINED void take_and_sleep(struct capture *capture)
{
    take(capture);
    sleep(100);
    _exit(0);
}

static void sleeping_thread_is_walked_without_a_frame_pointer(void **state)
{
    (void)state;

    pid_t child = fork();
    char text[256] = "";

    if (!child)
        descend(40, take_and_sleep, captures);
    for (int i = 0; i < 3000 && (!captures->depth || !strstr(text, " 0x")); i++) {
        usleep(10000);
        file_read(text, sizeof text, "/proc/%d/syscall", child);
    }

    char *pc = strrchr(text, ' ');
    struct own_unwinder other;

    require(pc, "cannot tell where the child sleeps");
    *pc++ = '\0';
    own_unwinder_init(&other, child);

    struct trace trace =
        unwind_live(other.unwinder, &other.maps, strtoull(strrchr(text, ' '), NULL, 16),
                    strtoull(pc, NULL, 16));
    size_t shared = captures->depth - 2;

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(trace.quality, STACK_WHOLE);
    assert_true(shared > 40 && trace.count > shared);
    for (size_t i = 0; i < shared; i++)
        assert_int_equal(trace.places[trace.count - shared + i].offset,
                         maps_place(&own.maps, captures->pcs[i + 2] - 1).offset);
    own_unwinder_fini(&other);
}

static int set_up(void **state)
{
    (void)state;
    own_unwinder_init(&own, getpid());
    captures = mmap(NULL, CAPTURES * sizeof *captures, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return captures == MAP_FAILED;
}

static int tear_down(void **state)
{
    (void)state;
    own_unwinder_fini(&own);
    return munmap(captures, CAPTURES * sizeof *captures);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST_MAIN(TEST(agrees_with_libunwind_wherever_a_signal_falls),
          TEST(short_copy_is_cut_or_joined_within_its_thread),
          TEST(frame_seen_under_two_callers_is_not_joined),
          TEST(samples_that_cannot_be_walked_keep_their_place),
          TEST(signal_frame_that_leads_nowhere_is_cut),
          TEST(chain_ends_before_its_first_junk_address),
          TEST(sleeping_thread_is_walked_without_a_frame_pointer))
