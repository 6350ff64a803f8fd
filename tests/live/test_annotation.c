/* The instructions and source that the symbolizer gives for a function. */
#include "support/built.h"
#include "support/mapped.h"
#include "support/test.h"

static const struct annotation *annotate_work(struct mapped *mapped, const char *build)
{
    write_source("mix.h", "static inline long mix(long x)\n{\n\treturn x * 77 ^ x >> 9;\n}\n");
    write_source("work.c",
                 "#include \"mix.h\"\r\n"
                 "long total; int getpid(void);\r\n"
                 "__attribute__((noinline)) static long helper(void) { return getpid(); }\r\n"
                 "long work(long n)\r\n"
                 "{\r\n"
                 "    long sum = helper();\r\n"
                 "    while (n--) /* \033[31m */\r\n"
                 "        sum += mix(sum);\r\n"
                 "    return total = sum + getpid();\r\n"
                 "}\r\n"
                 "int main(void) { return 0; }\r\n");
    shell_ok("rm -f work; touch -d '1 minute ago' mix.h work.c; %s", build);
    return mapped_annotation(mapped, mapped_symbol(mapped, "work", "work", "work"));
}

static const struct source_line *line_of(const struct annotation *annotation, const char *file,
                                         uint32_t number)
{
    vec_each (line, &annotation->lines)
        if (line->number == number && !strcmp(basename(line->path), file))
            return line;
    require(false, "no line %u of %s (%s)", number, file, annotation->problem);
}

static const struct instruction *instruction_with(const struct annotation *annotation,
                                                  const char *part)
{
    vec_each (instruction, &annotation->instructions)
        if (strstr(instruction->text, part))
            return instruction;
    require(false, "no instruction has %s", part);
}

static void check_whole(struct mapped *mapped, const char *build)
{
    const struct annotation *annotation = annotate_work(mapped, build);
    const struct source_line *mixing = line_of(annotation, "mix.h", 3);
    uint64_t offset = annotation->start;
    size_t mixing_count = 0;

    assert_null(annotation->problem);
    assert_string_equal(mixing->text, "        return x * 77 ^ x >> 9;");
    assert_string_equal(mixing->inlined, "mix");
    assert_false(mixing->is_stale);
    assert_string_equal(line_of(annotation, "work.c", 7)->text, "    while (n--) /* ?[31m */");
    assert_null(line_of(annotation, "work.c", 6)->inlined);
    assert_int_equal(
        annotation->lines.items[instruction_with(annotation, "<getpid@plt>")->line].number, 9);
    assert_int_equal(annotation->lines.items[instruction_with(annotation, "<helper")->line].number,
                     6);
    instruction_with(annotation, "<+0x");
    vec_each (instruction, &annotation->instructions) {
        assert_int_equal(instruction->offset, offset);
        offset += instruction->size;
        mixing_count += instruction->line == mixing - annotation->lines.items;
    }
    assert_in_range(mixing_count, 2, 40);
}

static void gcc_code_has_lines_inlines_and_targets(void **state)
{
    need_program("gcc");
    check_whole(*state, "gcc -O2 -g work.c -o work");
    check_whole(*state, "gcc -O2 -gdwarf-4 -gz -no-pie work.c -o work");
}

static void clang_code_has_them(void **state)
{
    need_program("clang");
    check_whole(*state, "clang -O2 -fno-unroll-loops -g work.c -o work");
}

static void arm64_code_has_them(void **state)
{
    need_program("aarch64-linux-gnu-gcc");
    check_whole(*state, "aarch64-linux-gnu-gcc -O2 -g work.c -o work");
}

static void shared_debug_files_are_followed(void **state)
{
    need_program("gcc");
    need_program("dwz");
    check_whole(*state, "gcc -O2 -g work.c -o work && cp work twin && dwz -m common work twin &&"
                        "objcopy --only-keep-debug work work.debug &&"
                        "objcopy -g --add-gnu-debuglink=work.debug work");
}

static void a_newer_source_is_flagged(void **state)
{
    need_program("cc");

    const struct annotation *annotation =
        annotate_work(*state, "cc -O2 -g work.c -o work; touch -d '1 minute' work.c");

    assert_true(line_of(annotation, "work.c", 6)->is_stale);
    assert_false(line_of(annotation, "mix.h", 3)->is_stale);
}

static void a_missing_source_leaves_line_numbers(void **state)
{
    need_program("cc");

    const struct annotation *annotation =
        annotate_work(*state, "cc -O2 -g work.c -o work; rm work.c");

    assert_null(line_of(annotation, "work.c", 6)->text);
    assert_contains(annotation->problem, "work.c: it is not on this machine");
}

static void code_inlined_from_a_missing_source_goes_to_its_call(void **state)
{
    need_program("cc");

    const struct annotation *annotation =
        annotate_work(*state, "cc -O2 -g work.c -o work; rm mix.h");
    const struct source_line *call = line_of(annotation, "work.c", 8);

    assert_null(annotation->problem);
    assert_null(call->inlined);
    vec_each (line, &annotation->lines)
        assert_non_null(line->text);
}

static void without_debug_information_there_are_instructions(void **state)
{
    need_program("cc");

    const struct annotation *annotation = annotate_work(*state, "cc -O2 work.c -o work");

    assert_int_equal(annotation->lines.count, 0);
    assert_int_equal(instruction_with(annotation, "<getpid@plt>")->line, -1);
    assert_contains(annotation->problem, "-g");
}

static void a_deleted_program_is_annotated_after_its_process(void **state)
{
    struct mapped *mapped = *state;

    shell_ok("cp bin/spin gone");

    const struct frame_name *name =
        mapped_name(mapped, mapped_symbol(mapped, "gone", "gone", "hot"));

    shell_ok("rm gone");
    maps_exec(&mapped->maps);
    dsos_flush(&mapped->dsos);
    symbolizer_request(mapped->symbolizer,
                       &(struct collect_request){.annotate_file_key = name->file_key,
                                                 .annotate_start = name->start,
                                                 .annotate_size = name->size});
    mapped_name(mapped, 0);
    assert_contains(line_of(mapped->builder.update->annotation, "spin.c", 6)->text, "BURN");
}

static void unknown_vector_instructions_are_stepped_over_whole(void **state)
{
    write_source("wide.s", ".globl wide\n.type wide,@function\nwide:\n"
                           "vptestnmb %ymm17, %ymm17, %k0\nkmovd %k0, %eax\n"
                           "vpternlogd $0xde, 0x20(%rdi,%rcx), %ymm17, %ymm18\n"
                           "vpdpbusd 0x12345(%rdi), %zmm1, %zmm2\nret\n.size wide, .-wide\n");
    if (shell("cc -shared -nostdlib wide.s -o wide.so").status)
        skip_because("needs an assembler for x86-64");

    const struct annotation *annotation =
        mapped_annotation(*state, mapped_symbol(*state, "wide.so", "wide.so", "wide"));

    assert_int_equal(annotation->instructions.count, 5);
    assert_contains(vec_last(&annotation->instructions)->text, "ret");
}

static void compiled_code_says_why_it_has_none(void **state)
{
    mapped_anonymous(*state, 0x10000, 0x1000);
    assert_contains(mapped_annotation(*state, 0x10010)->problem, "in no file");
}

TEST_MAIN(MAPPED_TEST(gcc_code_has_lines_inlines_and_targets), MAPPED_TEST(clang_code_has_them),
          MAPPED_TEST(arm64_code_has_them), MAPPED_TEST(shared_debug_files_are_followed),
          MAPPED_TEST(a_newer_source_is_flagged), MAPPED_TEST(a_missing_source_leaves_line_numbers),
          MAPPED_TEST(code_inlined_from_a_missing_source_goes_to_its_call),
          MAPPED_TEST(without_debug_information_there_are_instructions),
          MAPPED_TEST(a_deleted_program_is_annotated_after_its_process),
          MAPPED_TEST(unknown_vector_instructions_are_stepped_over_whole),
          MAPPED_TEST(compiled_code_says_why_it_has_none))
