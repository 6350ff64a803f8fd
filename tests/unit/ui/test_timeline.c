/* The Timeline view: keys in, screen out. */
#include "base/clock.h"
#include "support/display.h"
#include "support/test.h"

static const struct actor ping = {.comm = "ping", .pid = 10};
static const struct actor pong = {.comm = "pong", .pid = 10, .tid = 11};

/* They take turns of 10 ms on CPU 0. Gives the slices, to be changed before they are told. */
static struct slice *take_turns(struct display *display)
{
    for (int turn = 0; turn < 100; turn++)
        story_run(&display->story, turn % 2 ? pong : ping, turn % 2 ? "main;b" : "main;a", 10);
    return builder_interval(&display->story.builder)->slices.items;
}

/* Without colour, so that the text shows who ran. */
static const char *show(struct display *display, const char *keys)
{
    display->ui.canvas.has_color = false;
    display_tell(display);
    display_press(display, "6");
    return display_press(display, keys);
}

static void zoom_leads_from_shares_to_single_slices(void **state)
{
    struct display *display = *state;

    take_turns(display);
    show(display, "");
    assert_true(display->request.timeline);
    assert_contains(display_line(display, "A ping"), "50.0");
    assert_contains(display_press(display, "+++"), "2 ms/cell");
    assert_contains(display_line(display, "CPU 0"), "AAAAABBBBBAAAAABBBBB");
    assert_contains(display_line(display, "A ping"), "AAAAA=====AAAAA=====");
    assert_contains(display_press(display, "++++++++++++++++"), "100 ns/cell");
    assert_contains(display_press(display, "<Esc>"), "18 ms/cell");
}

static void the_cursor_gives_the_priority_then_and_who_took_the_cpu(void **state)
{
    struct display *display = *state;

    take_turns(display)[52].priority = -2;
    assert_contains(show(display, "nn"), "ping (10, priority -2) ran on CPU 0 for 10 ms");
    assert_contains(display_press(display, ""), "preempted by pong (11, priority 20)");
    assert_contains(display_press(display, "<Down>n"), "waited, off CPU 0 for 10 ms");
    assert_contains(display_press(display, "<Up><Enter>"), "All › pong (11)");
}

static void moving_in_time_holds_the_window(void **state)
{
    struct display *display = *state;

    take_turns(display);
    assert_contains(show(display, "n"), ".515000  preempted by ping");
    for (int second = 0; second < 10; second++)
        display_tell(display);
    assert_contains(display_press(display, ""), ".515000  preempted by ping");
}

static void idle_is_a_thread_of_its_cpu(void **state)
{
    struct display *display = *state;
    struct slice *slices = take_turns(display);
    struct process none = {.key = 98, .name = "idle"};
    struct thread idle = {.key = 99, .kind = THREAD_KIND_IDLE, .comm = "swapper/0"};

    idle.process = builder_process(&display->story.builder, &none);
    slices[52].end = SLICE_BLOCKED;
    slices[53].thread = builder_thread(&display->story.builder, &idle);
    assert_contains(show(display, "nn+++"), "blocked, followed by idle");
    assert_contains(display_press(display, "n"), "idle on CPU 0 for 10 ms");
    assert_contains(display_line(display, "CPU 0"), ".AAAAABBBBB");
    assert_contains(display_line(display, "A ping"), "-AAAAA=====");
}

static void the_run_queue_after_a_wake_up_is_not_called_blocked(void **state)
{
    struct display *display = *state;
    struct slice *slices = take_turns(display);

    for (int turn = 0; turn < 100; turn++)
        slices[turn].end = SLICE_BLOCKED;
    builder_values(&display->story.builder, ENTITY_THREAD, story_thread(&display->story, ping),
                   0)[THREAD_PREEMPTED_NS] = 440 * NS_PER_MS;
    assert_contains(show(display, "nn<Down>n+++"), "blocked, then ~88% queued");
    assert_contains(display_line(display, "A ping"), "AAAAA~~~~~AAAAA");
    assert_contains(display_line(display, "B pong"), "BBBBB-----BBBBB");
}

static void losses_and_missing_detail_are_gaps(void **state)
{
    struct display *display = *state;
    struct slice *slices = take_turns(display);

    for (int turn = 20; turn < 60; turn++) {
        slices[turn].thread = 0;
        slices[turn].end = SLICE_LOST;
    }
    assert_contains(show(display, ""), "No data");
    assert_contains(display_line(display, "CPU 0"), "B???????????????");
    assert_contains(display_line(display, "B pong"), "????????????????????");
    take_turns(display);
    builder_interval(&display->story.builder)->slices.count = 0;
    display_tell(display);
    assert_contains(display_press(display, "<Right>"), "No data for 1 s");
}

static void a_run_is_whole_across_intervals(void **state)
{
    struct display *display = *state;

    story_run(&display->story, ping, "main", 1000);
    builder_interval(&display->story.builder)->slices.items[0].end = SLICE_CONTINUES;
    display_tell(display);
    story_run(&display->story, ping, "main", 500);
    assert_contains(show(display, ""), "ran on CPU 0 for 1.5 s");
    assert_contains(display_press(display, ""), "preempted by a thread that is not watched");
}

static void threads_sort_by_the_time_in_view(void **state)
{
    struct display *display = *state;

    story_run(&display->story, ping, "main", 400);
    story_run(&display->story, pong, "main", 200);
    story_run(&display->story, ping, "main", 400);
    assert_contains(show(display, "P"), "A ping");
    assert_contains(display_press(display, "+++P"), "A pong");
    assert_contains(display_press(display, "N"), "A ping");
}

/* A recording may hold any slices at all. */
static void no_size_key_or_slice_breaks_it_or_the_flame_graph(void **state)
{
    static const char *const keys[] = {"+", "+", "-", "n",      "p",       "I",     "<Left>", "b",
                                       "5", "6", "{", "<Down>", "<Right>", "<End>", "<Up>",   "}"};
    struct display *display = *state;
    unsigned seed = 6;

    for (int second = 0; second < 3; second++) {
        struct slice *slices = take_turns(display);

        for (int turn = 0; turn < 100; turn += 3) {
            slices[turn].start_ns -= (uint64_t)(rand_r(&seed) % 50) * NS_PER_MS;
            slices[turn].end_ns += (uint64_t)(rand_r(&seed) % 50) * NS_PER_MS;
            slices[turn].cpu = (int16_t)(rand_r(&seed) % 4);
            slices[turn].end = (uint8_t)(rand_r(&seed) % (SLICE_LOST + 1));
        }
        show(display, "");
    }
    for (int round = 0; round < 4000; round++) {
        if (round % 8 == 0)
            display_resize(display, rand_r(&seed) % 130, rand_r(&seed) % 30);
        display->ui.canvas.has_color = round % 3;
        display_press(display, keys[(size_t)rand_r(&seed) % LENGTH(keys)]);
        if (rect_has(display->ui.view_area, round % 80, round % 23))
            ui_press(&display->ui, round % 2 ? CODE_CLICK : CODE_WHEEL_UP, round % 80, round % 23);
    }
    display_resize(display, 200, 60);
    assert_contains(display_press(display, "6"), "pong");
    assert_contains(display_press(display, "5"), "main");
}

TEST_MAIN(display_test(the_run_queue_after_a_wake_up_is_not_called_blocked),
          display_test(threads_sort_by_the_time_in_view),
          display_test(zoom_leads_from_shares_to_single_slices),
          display_test(the_cursor_gives_the_priority_then_and_who_took_the_cpu),
          display_test(moving_in_time_holds_the_window), display_test(idle_is_a_thread_of_its_cpu),
          display_test(losses_and_missing_detail_are_gaps),
          display_test(a_run_is_whole_across_intervals),
          display_test(no_size_key_or_slice_breaks_it_or_the_flame_graph))
