/* The readers of kallsyms, JIT maps and jitdump files, and demangling. */
#include "collect/symbols/names/demangle.h"
#include "collect/symbols/names/jit_file.h"
#include "collect/symbols/names/kernel_names.h"
#include "support/memory_file.h"
#include "support/test.h"

#define KERNEL_KEY 1

static void assert_takes(char *text, const char *expected)
{
    assert_string_equal(text ? text : "(none)", expected);
    free(text);
}

static char *kernel_name(const char *kallsyms, struct kernel_identity identity, uint64_t address,
                         char **advice)
{
    int fd = memory_file(kallsyms, strlen(kallsyms));
    char *path = xasprintf("/proc/self/fd/%d", fd);
    struct kernel_names *names = kernel_names_new(path);
    struct unnamed_frame frame = {KERNEL_KEY, address};
    struct answers answers = {0};

    identity.file_key = KERNEL_KEY;
    kernel_names_answer(names, &identity, &(struct questions){{&frame, 1, 1}}, &answers);
    require(answers.names.count == 1, "the frame got no answer");

    char *name = answers.names.items[0].function;

    *advice = answers.advice;
    vec_free(&answers.names);
    kernel_names_free(names);
    free(path);
    close(fd);
    return name;
}

static const char shuffled[] = "ffffffffc0002000 t bpf_prog_12ab_filter\t[bpf]\n"
                               "ffffffff81000300 T last\n"
                               "ffffffff81000100 t __do_first\n"
                               "ffffffff81000400 T _etext\n"
                               "ffffffff81000180 t $x\n"
                               "ffffffff81000200 t second\n"
                               "ffffffff81000280 D variable\n"
                               "0000000000000000 A fixed_percpu_data\n"
                               "ffffffff81000100 T first\n";

static void kallsyms_may_be_in_any_order(void **state)
{
    static const struct {
        uint64_t address;
        const char *name;
    } cases[] = {
        {0xffffffff810000ff, "(none)"}, {0xffffffff81000100, "first"},
        {0xffffffff810001ff, "first"},  {0xffffffff81000290, "second"},
        {0xffffffff810003ff, "last"},   {0xffffffffc0002010, "bpf_prog_12ab_filter"},
        {0xffffffffc0001000, "(none)"}, {0xffffffffc0100000, "(none)"},
    };
    char *advice;

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_takes(kernel_name(shuffled, (struct kernel_identity){0}, cases[i].address, &advice),
                     cases[i].name);
        assert_null(advice);
    }
}

static void hidden_and_foreign_kernels_lend_no_names(void **state)
{
    char other[] = "0123456789";
    char anchor[] = "first";
    char *advice;

    (void)state;
    assert_takes(kernel_name("0000000000000000 T first\n0000000000000000 T last\n",
                             (struct kernel_identity){0}, 0xffffffff81000100, &advice),
                 "(none)");
    assert_contains(advice, "kptr_restrict");
    free(advice);
    assert_takes(
        kernel_name(shuffled,
                    (struct kernel_identity){0, true, other, anchor, 0xffffffff81000100, true},
                    0xffffffff81000100, &advice),
        "(none)");
    assert_contains(advice, "running kernel");
    free(advice);
}

static void without_a_build_id_the_kernel_must_be_where_it_was(void **state)
{
    static const struct {
        uint64_t anchor_address;
        bool may_be_of_this_boot;
        const char *name;
    } cases[] = {
        {0xffffffff81000100, true, "second"},
        {0xffffffff81000100, false, "(none)"},
        {0xffffffff81000000, true, "(none)"},
    };
    char anchor[] = "first";
    char *advice;

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct kernel_identity identity = {
            0, true, NULL, anchor, cases[i].anchor_address, cases[i].may_be_of_this_boot};

        assert_takes(kernel_name(shuffled, identity, 0xffffffff81000210, &advice), cases[i].name);
        free(advice);
    }
}

static void assert_entry(const struct jit_file *file, size_t index, uint64_t start, uint32_t size,
                         const char *name)
{
    require(index < file->entries.count, "there is no entry %zu", index);
    assert_int_equal(file->entries.items[index].start, start);
    assert_int_equal(file->entries.items[index].size, size);
    assert_takes(jit_file_name(file, &file->entries.items[index]), name);
}

static void a_map_is_read_as_it_grows_and_when_rewritten(void **state)
{
    const char first[] = "1000 20 JS:*hot a.js:1\nnonsense\n0x2000 0x10 void A.b()\r\n3000 0 nil\n"
                         "-5 5 negative\n4000 8 unfini";
    const char again[] =
        "9000 8 a map that was written anew, and is longer than the old one was, so "
        "that its size does not tell it apart from one that has only grown\n";
    struct jit_file file = {.format = JIT_MAP, .fd = memory_file(first, strlen(first))};

    (void)state;
    assert_int_equal(jit_file_update(&file), 0);
    assert_int_equal(file.entries.count, 2);
    assert_entry(&file, 0, 0x1000, 0x20, "JS:*hot a.js:1");
    assert_entry(&file, 1, 0x2000, 0x10, "void A.b()");
    memory_file_add(file.fd, "shed\n", 5);
    assert_int_equal(jit_file_update(&file), 2);
    assert_entry(&file, 2, 0x4000, 8, "unfinished");
    assert_int_equal(jit_file_update(&file), 3);
    lseek(file.fd, 0, SEEK_SET);
    memory_file_add(file.fd, again, strlen(again));
    assert_int_equal(jit_file_update(&file), 0);
    assert_int_equal(file.entries.count, 1);
    vec_free(&file.entries);
    close(file.fd);
}

static void a_jitdump_gives_loaded_and_moved_code(void **state)
{
    const uint32_t header[10] = {0x4a695444, 1, sizeof header};
    const uint64_t load[] = {UINT64_C(64) << 32, 0, 0, 0x1000, 0x1000, 4, 0, 'h' | 'i' << 8};
    const uint64_t other[] = {UINT64_C(24) << 32 | 4, 0, 0};
    const uint64_t move[] = {UINT64_C(64) << 32 | 1, 0, 0, 0x5000, 0x1000, 0x5000, 4, 0};
    struct jit_file file = {.format = JIT_DUMP, .fd = memory_file(header, sizeof header)};

    (void)state;
    memory_file_add(file.fd, load, sizeof load);
    memory_file_add(file.fd, other, sizeof other);
    memory_file_add(file.fd, move, sizeof move - 8);
    assert_int_equal(jit_file_update(&file), 0);
    assert_int_equal(file.entries.count, 1);
    assert_entry(&file, 0, 0x1000, 4, "hi");
    memory_file_add(file.fd, &move[7], 8);
    assert_int_equal(jit_file_update(&file), 1);
    assert_entry(&file, 1, 0x5000, 4, "hi");
    vec_free(&file.entries);
    close(file.fd);
}

static void names_are_demangled_or_left_alone(void **state)
{
    (void)state;
    assert_takes(demangle("_ZN3app6Engine3runEi"), "app::Engine::run");
    assert_takes(demangle("_ZN3app3hot17h0123456789abcdefE.llvm.4711"), "app::hot");
    assert_takes(demangle("_RINvCs1234_3app3hothEB2_"), "app::hot::<u8>");
    assert_takes(demangle("_ZN3app"), "_ZN3app");
    assert_takes(demangle("_start"), "_start");
    assert_takes(demangle("main.cold"), "main.cold");
}

static void long_names_are_clipped_and_stay_apart(void **state)
{
    char *names[2];

    (void)state;
    for (size_t i = 0; i < LENGTH(names); i++) {
        char mangled[4096] = "_Z1fI";
        char *end = mangled + strlen(mangled);

        for (int depth = 0; depth < 300; depth++)
            end = mempcpy(end, "3BoxI", 5);
        *end++ = "il"[i];
        memset(end, 'E', 301);
        memcpy(end + 301, "vv", 3);
        names[i] = demangle(mangled);
        assert_contains(names[i], "f<Box<Box<");
        assert_true(strlen(names[i]) <= DEMANGLED_LIMIT);
    }
    assert_string_not_equal(names[0], names[1]);
    free(names[0]);
    free(names[1]);
}

TEST_MAIN(cmocka_unit_test(without_a_build_id_the_kernel_must_be_where_it_was),
          cmocka_unit_test(kallsyms_may_be_in_any_order),
          cmocka_unit_test(hidden_and_foreign_kernels_lend_no_names),
          cmocka_unit_test(a_map_is_read_as_it_grows_and_when_rewritten),
          cmocka_unit_test(a_jitdump_gives_loaded_and_moved_code),
          cmocka_unit_test(names_are_demangled_or_left_alone),
          cmocka_unit_test(long_names_are_clipped_and_stay_apart))
