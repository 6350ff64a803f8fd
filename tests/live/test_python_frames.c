/* The frame reader against what each interpreter says of itself, and against its headers. */
#include "collect/samplers/python/finder.h"
#include "collect/samplers/python/frames.h"
#include "os/file.h"
#include "support/pythons.h"
#include "support/sampled.h"
#include "support/shell.h"
#include "support/test.h"

#include <stdio.h>
#include <unistd.h>

static struct {
    pid_t pid;
    char report[1024];
    struct frame_reader reader;
    struct runtime runtime;
} standing;

static void start(const char *python)
{
    struct own_unwinder process;
    struct finder finder = {0};
    struct interpreter_symbols symbols;
    uint8_t head[RUNTIME_HEAD_SIZE];

    shell_ok("rm -f report");
    standing.pid = spawn("%s $SOURCE/tests/programs/python/stands.py > report", python);
    standing.report[0] = '\0';
    for (int i = 0; i < 3000 && !strstr(standing.report, "end\n"); i++) {
        usleep(10000);
        file_read(standing.report, sizeof standing.report, "%s/report", scratch_dir());
    }
    shell_ok("until grep -q ') S' /proc/%d/stat; do sleep 0.01; done", standing.pid);

    own_unwinder_init(&process, standing.pid);
    maps_find(&process.maps, 0);
    vec_each (slot, &process.maps.slots)
        maps_find(&process.maps, slot->start);
    require(finder_search(&finder, &process.maps, &symbols), "no interpreter is found");
    finder_fini(&finder);
    own_unwinder_fini(&process);

    standing.reader = (struct frame_reader){.memory = {process_vm_readv, .pid = standing.pid}};
    standing.runtime = (struct runtime){1, symbols.runtime, .code_type = symbols.code_type};
    assert_true(memory_copy(&standing.reader.memory, symbols.runtime, head, sizeof head));
    assert_true(layout_init(&standing.runtime.layout, symbols.minor, head));
}

static void stop(void)
{
    frame_reader_fini(&standing.reader);
    spawn_end(standing.pid);
}

static int calls;

static ssize_t count_call(pid_t pid, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count,
                          unsigned long flags)
{
    calls++;
    return process_vm_readv(pid, local, local_count, remote, remote_count, flags);
}

static void check_frames(const char *python)
{
    struct frame_reader *reader = &standing.reader;
    struct thread_state state = {0};
    char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");

    start(python);
    assert_false(frames_find_thread(reader, &standing.runtime, getpid(), &state));
    assert_true(frames_find_thread(reader, &standing.runtime, standing.pid, &state));
    reader->memory.reader = count_call;
    for (uint64_t now_ns = 1; now_ns <= 100; now_ns++) {
        calls = 0;
        assert_int_equal(frames_read(reader, &standing.runtime, &state, now_ns), FRAMES_READ);
    }
    assert_int_equal(calls, 1);
    vec_each (place, &reader->places)
        fprintf(out, "%s %u\n", place->name, place->line);
    fputs("end\n", out);
    fclose(out);
    assert_string_equal(text, standing.report);
    assert_contains(reader->places.items[0].file->path, "/tests/programs/python/stands.py");
    vec_free(&state.footprint.blocks);
    stop();
}

static void names_and_lines_are_the_interpreters_own_in_one_call(void **state)
{
    (void)state;
    each_python(PYTHON_OLDEST, check_frames);
}

#define FRAME "_PyInterpreterFrame, "

static const struct {
    enum field field;
    int first;
    int last;
    const char *member;
} members[] = {
    {RUNTIME_INTERPRETERS, 9, 14, "_PyRuntimeState, interpreters.head"},
    {INTERPRETER_NEXT, 9, 14, "PyInterpreterState, next"},
    {INTERPRETER_THREADS, 9, 10, "PyInterpreterState, tstate_head"},
    {INTERPRETER_THREADS, 11, 14, "PyInterpreterState, threads.head"},
    {STATE_NEXT, 9, 14, "PyThreadState, next"},
    {STATE_FRAME, 9, 10, "PyThreadState, frame"},
    {STATE_FRAME, 11, 12, "PyThreadState, cframe"},
    {STATE_FRAME, 13, 14, "PyThreadState, current_frame"},
    {STATE_PTHREAD, 9, 14, "PyThreadState, thread_id"},
    {STATE_TID, 11, 14, "PyThreadState, native_thread_id"},
    {C_FRAME_FRAME, 11, 12, "_PyCFrame, current_frame"},
    {FRAME_CALLER, 9, 10, "PyFrameObject, f_back"},
    {FRAME_CALLER, 11, 14, FRAME "previous"},
    {FRAME_CODE, 9, 10, "PyFrameObject, f_code"},
    {FRAME_CODE, 11, 12, FRAME "f_code"},
    {FRAME_CODE, 13, 14, FRAME "f_executable"},
    {FRAME_POSITION, 9, 10, "PyFrameObject, f_lasti"},
    {FRAME_POSITION, 11, 12, FRAME "prev_instr"},
    {FRAME_POSITION, 13, 14, FRAME "instr_ptr"},
    {FRAME_STATUS, 9, 9, "PyFrameObject, f_executing"},
    {FRAME_STATUS, 10, 10, "PyFrameObject, f_state"},
    {FRAME_STATUS, 11, 11, FRAME "is_entry"},
    {FRAME_STATUS, 12, 14, FRAME "owner"},
    {FRAME_STACK_TOP, 11, 12, FRAME "stacktop"},
    {CODE_NAME, 9, 10, "PyCodeObject, co_name"},
    {CODE_NAME, 11, 14, "PyCodeObject, co_qualname"},
    {CODE_FILE, 9, 14, "PyCodeObject, co_filename"},
    {CODE_LINES, 9, 9, "PyCodeObject, co_lnotab"},
    {CODE_LINES, 10, 14, "PyCodeObject, co_linetable"},
    {CODE_FIRST_LINE, 9, 14, "PyCodeObject, co_firstlineno"},
    {CODE_BYTECODE, 11, 14, "PyCodeObject, co_code_adaptive"},
    {OBJECT_TYPE, 9, 14, "PyObject, ob_type"},
    {OBJECT_SIZE, 9, 14, "PyVarObject, ob_size"},
    {BYTES_DATA, 9, 14, "PyBytesObject, ob_sval"},
    {TEXT_STATE, 9, 14, "PyASCIIObject, state"},
};

static int headers_checked;

static void check_layout(const char *python)
{
    const char *folder = shell_ok(
        "%s -c 'import sysconfig; print(sysconfig.get_path(\"include\"), end=\"\")'", python);
    char text[4096];

    if (shell("test -f %s/Python.h", folder).status)
        return;
    start(python);

    const struct layout *layout = &standing.runtime.layout;
    FILE *out = fmemopen(text, sizeof text, "w");

    for (size_t i = 0; i < LENGTH(members); i++)
        if (layout->minor >= members[i].first && layout->minor <= members[i].last)
            fprintf(out, "_Static_assert(offsetof(%s) == %u);\n", members[i].member,
                    layout->at[members[i].field]);
    fclose(out);
    shell_ok(
        "echo '%s' | gcc -fsyntax-only -DPy_BUILD_CORE -I%s -include Python.h -include stddef.h "
        "-include frameobject.h -include internal/pycore_runtime.h "
        "-include internal/pycore_interp.h -include internal/pycore_%s.h -xc -",
        text, folder,
        layout->minor >= 14   ? "interpframe"
        : layout->minor >= 11 ? "frame"
                              : "interp");
    headers_checked++;
    stop();
}

static void layouts_agree_with_the_installed_headers(void **state)
{
    (void)state;
    need_program("gcc");
    each_python(PYTHON_OLDEST, check_layout);
    if (!headers_checked)
        skip_because("no Python has its headers installed");
}

TEST_MAIN(cmocka_unit_test(names_and_lines_are_the_interpreters_own_in_one_call),
          cmocka_unit_test(layouts_agree_with_the_installed_headers))
