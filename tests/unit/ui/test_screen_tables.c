/* The tables, moving about in them, and the frame around them. */
#include "base/clock.h"
#include "support/display.h"
#include "support/test.h"

#include <time.h>

static const struct actor encoder = {
    .comm = "encoder", .pid = 10, .tid = 11, .cpu = 2, .args = "video --in a.mkv"};
static const struct actor muxer = {
    .comm = "muxer", .pid = 10, .tid = 12, .cpu = 1, .args = "video --in a.mkv"};
static const struct actor backup = {
    .comm = "backup", .pid = 20, .args = "backup /srv/photos", .cgroup = "backup.service"};

static void tell_usual(struct display *display)
{
    story_run(&display->story, encoder, "main;encode;dct", 600);
    story_run(&display->story, encoder, "main;encode;memcpy@libc.so", 200);
    story_run(&display->story, muxer, "main;mux;write@libc.so;do_syscall_64_[k];vfs_write_[k]",
              300);
    story_run(&display->story, backup, "main;scan", 100);
    display_tell(display);
}

static void opens_on_the_busiest_thread_and_its_chains(void **state)
{
    tell_usual(*state);
    assert_contains(display_cursor_line(*state), "encoder");
    assert_contains(display_cursor_line(*state), " 80.0 ");
    assert_contains(display_cursor_line(*state), "dct");
    assert_contains(display_line(*state, "dct ‹ encode ‹ main"), "75.0%");
    assert_contains(display_press(*state, "j"), "[kernel] ‹ write ‹ mux ‹ main");
}

static void keys_lead_from_a_cpu_to_a_chain_and_back(void **state)
{
    tell_usual(*state);
    assert_lacks(display_press(*state, "1<Enter>"), "muxer");
    assert_contains(display_press(*state, "<Enter><Enter>"), "All › CPU 2 › encoder (11) › dct");
    assert_contains(display_line(*state, "encode ‹ main"), "75.0%");
    assert_contains(display_press(*state, "<Enter>"), "› dct › source");
    assert_contains(display_press(*state, "<Esc><BS><Esc><Esc>"), "BUSIEST THREAD");
}

static void cursor_rests_on_top_until_moved_and_then_follows_its_row(void **state)
{
    struct display *display = *state;

    tell_usual(display);
    display_press(display, "{");
    story_run(&display->story, backup, "main;scan", 1000);
    display_tell(display);
    assert_contains(display_cursor_line(display), "backup");
    display_press(display, "jj");
    assert_contains(display_cursor_line(display), "muxer");
    story_run(&display->story, muxer, "main;mux", 1000);
    display_tell(display);
    assert_contains(display_cursor_line(display), "muxer");
    display_press(display, "NI");
    assert_contains(display_cursor_line(display), "muxer");
    display_press(display, "<Home>");
    assert_contains(display_cursor_line(display), "backup");
}

static void search_and_filter_match_command_lines(void **state)
{
    tell_usual(*state);
    display_press(*state, "/PHOTOS<Enter>");
    assert_contains(display_cursor_line(*state), "backup");
    assert_lacks(display_press(*state, "<Esc>\\a.mkv<Enter>"), "backup");
    assert_contains(display_press(*state, "c"), "video --in a.mkv");
    assert_contains(display_press(*state, "<Esc>"), "backup /srv/photos");
    assert_lacks(display_press(*state, "3\\mem<Enter>"), "dct");
}

static void rows_group(void **state)
{
    tell_usual(*state);
    display_press(*state, "g");
    assert_contains(display_cursor_line(*state), "110.0");
    assert_lacks(display_press(*state, "<Enter>"), "backup");
    display_press(*state, "<Esc>ggg");
    assert_contains(display_line(*state, "backup.service"), "10.0");
    display_press(*state, "3g");
    assert_contains(display_line(*state, "libc.so"), "16.7");
    display_press(*state, "g");
    assert_true(((struct display *)*state)->request.source_lines);
}

static void the_tree_finds_the_file_that_cost_most(void **state)
{
    struct display *display = *state;
    struct actor make = {.comm = "make", .pid = 50, .args = "make -j2"};
    struct actor small = {.comm = "cc1", .pid = 51, .parent_pid = 50, .args = "cc1 small.c"};
    struct actor large = {.comm = "cc1",
                          .pid = 52,
                          .parent_pid = 50,
                          .args = "/usr/lib/gcc/cc1 -quiet -Iinclude -I generated -D NDEBUG "
                                  "-D_GNU_SOURCE src/large.c -O2"};

    story_run(&display->story, make, "main", 10);
    story_run(&display->story, small, "main;parse", 100);
    story_run(&display->story, large, "main;parse", 700);
    display_tell(display);
    display_press(display, "gggc");
    assert_contains(display_cursor_line(display), "81.0");
    display_press(display, "j");
    assert_contains(display_cursor_line(display), "├ cc1 … large.c");
    assert_contains(display_press(display, ""), "└ cc1 small.c");
}

static void namesakes_are_told_apart_by_their_command_lines(void **state)
{
    static const struct actor namesakes[] = {
        {.comm = "cc1", .pid = 51, .args = "/lib/cc1 -quiet src/a.c -dumpbase a.c -o /tmp/x.s"},
        {.comm = "cc1", .pid = 52, .args = "/lib/cc1 -quiet src/b.c -dumpbase b.c -o /tmp/y.s"},
        {.comm = "postgres",
         .pid = 53,
         .args = "postgres: ann shop 10.0.0.7(40112) UPDATE waiting      "},
    };
    struct display *display = *state;

    tell_usual(display);
    assert_lacks(display_press(display, "{"), "a.mkv");
    for (size_t i = 0; i < LENGTH(namesakes); i++)
        story_run(&display->story, namesakes[i], "main", 100);
    display_tell(display);
    assert_contains(display_line(display, " 51 "), "cc1 … a.c …  ");
    assert_contains(display_line(display, " 52 "), "cc1 … b.c …  ");
    assert_contains(display_line(display, " 53 "), "postgres: … UPDATE waiting");
}

static void a_nameless_hot_function_counts_for_its_caller_in_the_same_file(void **state)
{
    struct display *display = *state;

    story_run(&display->story, encoder, "main;deflate@libz.so;0x5da0@libz.so;0x4990@libz.so", 500);
    story_run(&display->story, backup, "main;0x77@libm.so", 100);
    display_tell(display);
    vec_each (function, &display->ui.model.catalog.functions)
        function->lacks_symbol = function->name && strncmp(function->name, "0x", 2) == 0;
    display_tell(display);
    assert_contains(display_line(display, " 11 encoder"), "deflate");
    assert_contains(display_line(display, " 20 backup"), "0x77");
}

static void threads_are_sorted_by_a_sampled_event_that_is_not_time(void **state)
{
    struct display *display = *state;

    display->story.event = "cache-misses";
    story_run(&display->story, encoder, "main;dct", 200);
    story_sample(&display->story, backup, LAYER_CPU, "main;scan", 600);
    display_tell(display);
    assert_contains(display_cursor_line(display), "backup");
    assert_contains(display_cursor_line(display), " 75.0 ");
    assert_contains(display_press(display, ""), "scan ‹ main");
}

static void the_mouse_sorts_selects_and_drills(void **state)
{
    tell_usual(*state);
    display_click(*state, CODE_CLICK, "THREAD");
    assert_contains(display_cursor_line(*state), "backup");
    display_click(*state, CODE_CLICK, "muxer");
    assert_contains(display_click(*state, CODE_DOUBLE_CLICK, "muxer"), "All › muxer (12)");
    assert_contains(display_click(*state, CODE_CLICK, "Chains"), "CALLCHAIN");
}

static void keys_become_requests(void **state)
{
    struct display *display = *state;

    tell_usual(display);
    display_press(display, "emajor<Down><Enter>");
    assert_string_equal(display->request.sampled_event, "major-faults");
    display_press(display, "esched:sched_switch<Enter>");
    assert_string_equal(display->request.sampled_event, "sched:sched_switch");
    assert_contains(display_press(display, "s"), "screen cache");
    assert_contains(display->request.screen_events, "l1");
    assert_contains(display_press(display, "i"), "video --in a.mkv");
    assert_int_equal(display->request.details_pid, 10);
    display_press(display, "<Esc><Enter>o");
    assert_true(display->request.waits);
    assert_int_equal(display->request.details_pid, 0);
    assert_int_equal(display->request.pid_count, 1);
    assert_int_equal(display->request.pids[0], 10);
}

static void what_was_not_measured_gets_no_column(void **state)
{
    tell_usual(*state);
    display_resize(*state, 200, 60);
    assert_lacks(display_press(*state, ""), "IPC");
    assert_lacks(display_press(*state, ""), "RSS");
    assert_contains(display_press(*state, "?<End>"), "resident memory (nothing to show)");
}

static void notices_and_failures_are_shown(void **state)
{
    struct display *display = *state;
    struct update *update = update_new();

    story_run(&display->story, encoder, "main", 0);
    display_tell(display);
    vec_push(&update->notices, (struct notice){NOTICE_NO_STACKS, xstrdup("refused\ntry sudo")});
    update->ends = true;
    update->failure = xstrdup("the file is damaged");
    model_apply(&display->ui.model, update);
    assert_contains(display_press(display, ""), "try sudo");
    assert_contains(display_press(display, "3"), "try sudo");
    assert_contains(display_press(display, "2"), "the file is damaged");
    assert_contains(display_cursor_line(display), "encoder");
}

static void each_of_256_cpus_has_a_place(void **state)
{
    struct display *display = *state = display_new(256);

    story_run(&display->story, (struct actor){.comm = "far", .pid = 9, .cpu = 201}, "main", 1000);
    display_tell(display);
    assert_contains(display_press(display, ""), "192 ▁▁▁▁▁▁▁▁ ▁▇▁▁▁▁▁▁ ▁");
    assert_contains(display_cursor_line(display), "far");
}

static void wide_and_hostile_names_keep_the_columns(void **state)
{
    struct display *display = *state;

    story_run(&display->story, (struct actor){.comm = "日本語のス\xe3\x83", .pid = 1}, "main", 200);
    story_run(&display->story, (struct actor){.comm = "a\033[31m\r\n\x9bz", .pid = 2}, "main", 100);
    display_tell(display);
    assert_contains(display_press(display, ""), "a?[31m???z");

    const char *wide = display_line(display, "日本語");
    int after_wide = text_width(strstr(wide, "20.0"));

    assert_int_equal(text_width(wide), 80);
    assert_int_equal(text_width(strstr(display_line(display, "a?["), "10.0")), after_wide);
    display->ui.canvas.is_ascii = true;
    assert_int_equal(strlen(display_line(display, "20.0")), 80);
}

static void ascii_has_a_stand_in_for_every_glyph(void **state)
{
    struct display *display = *state;

    tell_usual(display);
    display->ui.canvas.is_ascii = true;
    for (const char *key = "b[1234t5"; *key; key++) {
        const char *text = display_press(display, (char[]){*key, 0});

        for (const char *at = text; *at; at++)
            require(!(*at & 0x80) && (*at != '?' || strncmp(at, "? help", 6) == 0), "%s", text);
    }
}

static void no_key_at_any_size_breaks_it(void **state)
{
    static const int sizes[][2] = {{0, 0},   {1, 1},  {2, 30},  {5, 5},
                                   {38, 10}, {80, 3}, {80, 24}, {500, 200}};
    static const char characters[] = "123456\tjk\n\n\n\033\033<>IPMN/np\\gciaesolKt []{}b?+-";
    struct display *display = *state;
    unsigned seed = 1;

    for (int step = 0; step < 6000; step++) {
        const int *size = sizes[(size_t)rand_r(&seed) % LENGTH(sizes)];
        int code = rand_r(&seed) % 4 ? characters[(size_t)rand_r(&seed) % strlen(characters)]
                                     : CODE_UP + rand_r(&seed) % (CODE_WHEEL_DOWN - CODE_UP + 1);

        if (step % 100 == 99)
            tell_usual(display);
        if (step % 10 == 0)
            display_resize(display, size[0], size[1]);
        if (step % 200 == 0)
            display_press(display, "<Esc>\\<Esc><Esc><Esc><Esc><Esc><Esc>");
        ui_press(&display->ui, code, rand_r(&seed) % 80, rand_r(&seed) % 24);
    }
    display_resize(display, 80, 24);
    assert_contains(display_press(display, "<Esc>"), "╭─ pmutop");
}

static void clock_labels_follow_a_step(void **state)
{
    struct display *display = *state;
    struct builder *builder = &display->story.builder;
    struct actor job = {.comm = "job", .pid = 10};

    setenv("TZ", "UTC", 1);
    tzset();
    display_resize(display, 160, 40);
    story_run(&display->story, job, "main", 100);
    builder_values(builder, ENTITY_THREAD, story_thread(&display->story, job), 0)[THREAD_EXIT_NS] =
        STORY_START_NS + 1;
    builder_health(builder, HEALTH_CLOCK_STEP_NS, 60 * NS_PER_S);
    display_tell(display);
    builder_health(builder, HEALTH_CLOCK_STEP_NS, -3600 * (int64_t)NS_PER_S);
    display_tell(display);
    assert_contains(display_press(display, "b"), "vs 07:00:02");
    assert_contains(display_press(display, " "), "to 07:00:02");
    assert_contains(display_press(display, "i"), "08:01:00");
    assert_contains(display_press(display, ""), "leave out mapped files");
}

static void unknown_time_has_its_place_in_the_states_bar(void **state)
{
    struct display *display = *state;
    struct actor job = {.comm = "job", .pid = 10};

    display_resize(display, 200, 40);
    story_run(&display->story, job, "main", 500);
    builder_values(&display->story.builder, ENTITY_THREAD, story_thread(&display->story, job),
                   0)[THREAD_UNKNOWN_NS] = 200 * NS_PER_MS;
    display_tell(display);
    assert_contains(display_press(display, ""), "~30.0  ■■■■■···??");
}

static void a_marked_share_fits_its_column(void **state)
{
    struct column column = {.format = format_percent, .width = 5};

    (void)state;
    assert_string_equal(
        column_format(&column, (struct figure){.number = 42.14, .is_estimated = true}).text,
        "~42.1");
    assert_string_equal(
        column_format(&column, (struct figure){.number = 421.4, .is_estimated = true}).text,
        "~421");
    assert_string_equal(
        column_format(&column, (struct figure){.number = 17380, .is_estimated = true}).text,
        "~17k");
}

TEST_MAIN(cmocka_unit_test(a_marked_share_fits_its_column),
          display_test(clock_labels_follow_a_step),
          display_test(unknown_time_has_its_place_in_the_states_bar),
          display_test(opens_on_the_busiest_thread_and_its_chains),
          display_test(keys_lead_from_a_cpu_to_a_chain_and_back),
          display_test(cursor_rests_on_top_until_moved_and_then_follows_its_row),
          display_test(search_and_filter_match_command_lines), display_test(rows_group),
          display_test(the_tree_finds_the_file_that_cost_most),
          display_test(namesakes_are_told_apart_by_their_command_lines),
          display_test(a_nameless_hot_function_counts_for_its_caller_in_the_same_file),
          display_test(threads_are_sorted_by_a_sampled_event_that_is_not_time),
          display_test(the_mouse_sorts_selects_and_drills), display_test(keys_become_requests),
          display_test(what_was_not_measured_gets_no_column),
          display_test(notices_and_failures_are_shown),
          cmocka_unit_test_teardown(each_of_256_cpus_has_a_place, display_tear_down),
          display_test(wide_and_hostile_names_keep_the_columns),
          display_test(ascii_has_a_stand_in_for_every_glyph),
          display_test(no_key_at_any_size_breaks_it))
