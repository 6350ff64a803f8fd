/* Callchains on the screen: folding, trees, waits, stalls, and time. */
#include "support/display.h"
#include "support/shell.h"
#include "support/test.h"

#include <stdio.h>

static const struct actor server = {.comm = "server", .pid = 10};

static void kernel_frames_fold_until_opened(void **state)
{
    struct display *display = *state;

    story_run(&display->story, server, "main;write;do_syscall_64_[k];tcp_send_[k]", 300);
    story_run(&display->story, server, "main;write;do_syscall_64_[k];copy_user_[k]", 200);
    story_run(&display->story, server, "main;read;do_syscall_64_[k];tcp_recv_[k]", 100);
    story_run(&display->story, server, "main;parse", 400);
    display_tell(display);
    assert_contains(display_line(display, "[kernel] ‹ write"), "50.0%");
    assert_lacks(display_press(display, "4"), "tcp_send");
    assert_lacks(display_press(display, "<Enter>"), "tcp_recv");
    assert_contains(display_line(display, "tcp_send"), "30.0%");
    assert_contains(display_press(display, "<Esc>3<Enter>"), "tcp_recv");
}

static void the_pane_turns_into_a_tree_when_no_chain_stands_out(void **state)
{
    struct display *display = *state;

    for (int i = 0; i < 100; i++) {
        char chain[64];

        snprintf(chain, sizeof chain, "main;compile;%s;pass%d", i < 70 ? "optimise" : "parse", i);
        story_run(&display->story, server, chain, 10);
    }
    display_tell(display);
    assert_contains(display_line(display, "main › compile"), "100.0%");
    assert_contains(display_line(display, "├ optimise"), "70.0%");
    assert_contains(display_line(display, "└ parse"), "30.0%");
    assert_contains(display_press(display, "t"), "‹ compile ‹ main");
    assert_contains(display_press(display, "4t"), "└ 67 more ▸");
    assert_contains(display_line(display, "27 more"), "27.0%");
    assert_lacks(display_press(display, "jjjjj<Enter>"), "67 more");
    assert_lacks(display_press(display, "<Home><Right>"), "main › compile");
    assert_lacks(display_press(display, "<Left>"), "optimise");
}

static void recursion_counts_once_among_callers(void **state)
{
    struct display *display = *state;

    story_run(&display->story, server, "main;a;walk;walk;walk", 600);
    story_run(&display->story, server, "main;b;walk;visit", 200);
    story_run(&display->story, server, "main;other", 200);
    display_tell(display);
    display_press(display, "3<Enter>");
    assert_contains(display_cursor_line(display), "80.0%");
    assert_contains(display_line(display, "a ‹ main"), "60.0%");
    assert_contains(display_line(display, "visit"), "20.0%");
}

static void the_first_row_after_o_names_the_lock_and_its_caller(void **state)
{
    struct display *display = *state;

    for (int i = 0; i < 16; i++)
        story_sample(&display->story, (struct actor){.comm = "idler", .pid = 10, .tid = 100 + i},
                     LAYER_WAIT, "worker;park;[condition]", 1000);
    story_run(&display->story, server, "main;work", 900);
    story_sample(&display->story, (struct actor){.comm = "writer", .pid = 10, .tid = 11},
                 LAYER_WAIT, "main;commit;pthread_mutex_lock@libc.so.6;[lock journal]", 400);
    display_tell(display);
    display_press(display, "jjo");
    assert_contains(display_cursor_line(display), "[lock journal] ‹ commit");
    display_press(display, "3");
    assert_contains(display_cursor_line(display), "[lock journal]");
    assert_lacks(display_press(display, "4"), "park");
    assert_contains(display_cursor_line(display), "[lock journal] ‹ … ‹ commit ‹ main");
    assert_contains(display_press(display, "j<Enter>"), "[condition] ‹ park");
}

static void a_thread_with_only_idle_waits_shows_who_asked_for_them(void **state)
{
    struct display *display = *state;
    struct actor mixed = {.comm = "mixed", .pid = 30};

    story_sample(&display->story, server, LAYER_WAIT,
                 "main;Lock;Sleep;WaitLatch;epoll_wait@libc.so.6;[poll]", 1000);
    story_sample(&display->story, mixed, LAYER_WAIT, "main;rest;[sleep]", 900);
    story_sample(&display->story, mixed, LAYER_WAIT, "main;load;[io]", 100);
    display_tell(display);
    assert_lacks(display_press(display, "o"), "‹ rest");
    assert_contains(display_cursor_line(display), "10.0 [io] ‹ load");
    assert_contains(display_press(display, "j"), "WaitLatch ‹ Sleep ‹ Lock ‹ main");
    assert_contains(display_cursor_line(display), " 0.0 [poll] ‹ Sleep ‹ Lock");
}

static void a_stall_is_pointed_out_on_the_opening_screen(void **state)
{
    struct display *display = *state;

    for (int second = 0; second < 3; second++) {
        for (int i = 0; i < 400; i++)
            story_run(&display->story, server, i % 2 ? "main;loop;get" : "main;loop;set", 2);
        story_run(&display->story, server, "main;loop;keys", 110);
        display_tell(display);
    }
    assert_contains(display_line(display, "Stall"), "keys runs for 110 ms");
    display_press(display, "3");
    assert_contains(display_line(display, "110 ms keys"), "▲");
}

static void python_frames_come_first_and_are_labelled(void **state)
{
    struct display *display = *state;

    story_run(&display->story, server, "main;_PyEval_EvalFrameDefault", 900);
    story_sample(&display->story, server, LAYER_PYTHON, "serve@app.py;render@app.py", 900);
    display_tell(display);
    assert_contains(display_press(display, ""), "Python frames");
    assert_contains(display_press(display, ""), "render (app.py");
    assert_lacks(display_press(display, "l"), "render");
    assert_false(display->request.python);
}

static void a_spike_a_minute_past_is_found_by_keys(void **state)
{
    struct display *display = *state;

    for (int second = 0; second < 90; second++) {
        story_run(&display->story, server, "main;serve", 100);
        if (second == 27 || second == 28)
            story_run(&display->story, (struct actor){.comm = "cronjob", .pid = 77, .cpu = 1},
                      "main;rotate;compress", 1000);
        display_tell(display);
    }
    assert_lacks(display_press(display, ""), "cronjob");
    assert_contains(display_press(display, "[[[[[[[[[[[["), "60 s ago");
    assert_contains(display_cursor_line(display), "cronjob");
    assert_contains(display_cursor_line(display), "40.0");
    display_tell(display);
    assert_contains(display_press(display, "<Enter><Enter>"), "rotate ‹ main");
    assert_lacks(display_press(display, "<Esc><Esc>]"), "cronjob");
    assert_contains(display_press(display, "[{"), "2 s to");
    assert_contains(display_press(display, " }}"), "live · last 10 s");
}

static void the_whole_run_is_shown_once_it_ends(void **state)
{
    struct display *display = *state;
    struct update *last = update_new();

    story_run(&display->story, server, "main;serve", 1000);
    for (int second = 0; second < 20; second++)
        display_tell(display);
    assert_lacks(display_press(display, ""), "server");
    last->ends = true;
    model_apply(&display->ui.model, last);
    assert_contains(display_press(display, ""), "ended · all 20 s");
    assert_contains(display_cursor_line(display), "server");
    assert_lacks(display_press(display, "["), "server");
    assert_contains(display_press(display, "[[[["), "server");
}

static void a_baseline_shows_change_and_not_noise(void **state)
{
    struct display *display = *state;

    story_run(&display->story, server, "main;steady", 400);
    story_run(&display->story, server, "main;former", 599);
    story_run(&display->story, server, "main;rare", 1);
    display_tell(display);
    display_press(display, "b");
    story_run(&display->story, server, "main;steady", 410);
    story_run(&display->story, server, "main;latter", 590);
    display_tell(display);
    display_press(display, "{4");
    assert_contains(display_line(display, "steady"), "≈          ≈");
    assert_contains(display_line(display, "latter"), "+59.0  +590 ms/s");
    assert_contains(display_line(display, "former"), "-59.9  -599 ms/s");
    assert_lacks(display->text, "rare");
    assert_true(strstr(display->text, "New only") < strstr(display->text, "latter"));
    assert_true(strstr(display->text, "latter") < strstr(display->text, "Old only"));
    assert_true(strstr(display->text, "former") < strstr(display->text, "Matched"));
    assert_contains(display_press(display, "3"), "new latter");
    assert_contains(display_press(display, ""), "gone former");
    assert_lacks(display_press(display, "b"), "former");
}

static void writing_keeps_every_frame_and_overwrites_nothing(void **state)
{
    struct display *display = *state;
    char *keys = xasprintf("w\025%s/out.folded<Enter>", scratch_dir());

    story_run(&display->story, server, "main;write;vfs_write_[k]", 500);
    display_tell(display);
    assert_contains(display_press(display, keys), "Wrote");
    story_run(&display->story, server, "main;later", 500);
    display_tell(display);
    assert_contains(display_press(display, keys), "exists");
    assert_string_equal(shell_ok("cat out.folded"), "server;main;write;vfs_write_[k] 500000000\n");
    free(keys);
}

TEST_MAIN(display_test(kernel_frames_fold_until_opened),
          display_test(the_pane_turns_into_a_tree_when_no_chain_stands_out),
          display_test(recursion_counts_once_among_callers),
          display_test(the_first_row_after_o_names_the_lock_and_its_caller),
          display_test(a_thread_with_only_idle_waits_shows_who_asked_for_them),
          display_test(a_stall_is_pointed_out_on_the_opening_screen),
          display_test(python_frames_come_first_and_are_labelled),
          display_test(a_spike_a_minute_past_is_found_by_keys),
          display_test(the_whole_run_is_shown_once_it_ends),
          display_test(a_baseline_shows_change_and_not_noise),
          display_test(writing_keeps_every_frame_and_overwrites_nothing))
