/* The Flame view: keys in, screen out. */
#include "support/display.h"
#include "support/test.h"

#include <stdio.h>

static const struct actor app = {.comm = "app", .pid = 10};

static void tell(struct display *display, int get_ms, int set_ms)
{
    story_run(&display->story, app, "main;set;store", set_ms);
    story_run(&display->story, app, "main;get;find", get_ms);
    story_run(&display->story, app, "main;set;find", 100);
    display_tell(display);
}

/* Without colour, so that the text shows where frames end. */
static struct display *open_flame(void **state)
{
    struct display *display = *state;

    display->ui.canvas.has_color = false;
    tell(display, 600, 300);
    display_press(display, "5");
    return display;
}

/* The width of the first frame of that name. */
static int width_of(struct display *display, const char *name)
{
    const char *frame = strstr(display_line(display, name), name);

    return (int)strcspn(frame, "]") + 1;
}

static void widths_follow_shares_and_siblings_keep_their_order(void **state)
{
    struct display *display = open_flame(state);

    assert_near(width_of(display, "[get"), 0.6 * width_of(display, "[main"), 1);
    assert_contains(display_line(display, "[get"), "60.0% ][set");
    tell(display, 1, 899);
    assert_contains(display_line(display, "[get"), "30.1% ][set");
}

static void arrows_move_and_down_returns_the_way_it_came(void **state)
{
    struct display *display = open_flame(state);

    assert_contains(display_press(display, ""), "get  app");
    assert_contains(display_press(display, "<Right><Down>"), "store  app");
    assert_contains(display_press(display, "<Left>"),
                    "total 10.0%  self 10.0%  of its caller 25.0%  time 100 ms  samples 100");
    assert_contains(display_press(display, "<Up><Up>"), "main  app");
    tell(display, 600, 300);
    assert_contains(display_press(display, "<Down><Down>"), "total 10.0%");
    assert_contains(display_click(display, CODE_CLICK, "store"), "store  app");
}

static void enter_zooms_and_then_opens_the_function(void **state)
{
    struct display *display = open_flame(state);

    assert_lacks(display_press(display, "<Right><Enter>"), "[get");
    assert_int_equal(width_of(display, "[set"), width_of(display, "[main"));
    assert_lacks(display_press(display, "<Left>"), "[set");
    assert_contains(display_press(display, "<Esc>"), "][set");
    assert_contains(display_press(display, "<Enter><Enter>"), "All › get");
}

static void inversion_joins_a_function_under_all_its_callers(void **state)
{
    struct display *display = open_flame(state);

    assert_contains(display_press(display, "I"), "70.0% ][store");
    assert_contains(display_press(display, "<Down><Right>"), "total 10.0%  of its callee 14.3%");
}

static void search_gives_its_share_and_reaches_a_narrow_frame(void **state)
{
    struct display *display = open_flame(state);

    assert_contains(display_press(display, "/FIND<Enter>"), "70.0% match");
    story_run(&display->story, (struct actor){.comm = "app", .pid = 10, .cpu = 1}, "main;rare", 1);
    display_tell(display);
    assert_lacks(display_press(display, "<Esc>/rare<Enter>"), "[rare");
    assert_contains(display_press(display, "n"), "[rare");
}

static void a_baseline_marks_changes_but_not_noise(void **state)
{
    struct display *display = open_flame(state);

    display_press(display, "b");
    tell(display, 595, 305);
    assert_contains(display_press(display, "<Home>"), "within noise");
    assert_lacks(display_line(display, "[get"), "▲");
    for (int second = 0; second < 6; second++)
        tell(display, 300, 600);
    assert_contains(display_line(display, "[▼get"), "[▲set");
    assert_contains(display_press(display, "<Home>"), "was 40.0% +30.0  cost 400 ms → 700 ms/s");
    assert_contains(display_press(display, "I"), "[▲store");
}

static void a_deep_stack_opens_where_it_forks(void **state)
{
    struct display *display = *state;
    char trunk[1024] = "main";

    for (int depth = 0; depth < 100; depth++)
        snprintf(trunk + strlen(trunk), 8, ";f%d", depth);

    char *end = trunk + strlen(trunk);

    stpcpy(end, ";left");
    story_run(&display->story, app, trunk, 500);
    stpcpy(end, ";right");
    story_run(&display->story, app, trunk, 400);
    display_tell(display);
    assert_contains(display_press(display, "5"), "right");
    assert_contains(
        display_press(display, "<PgUp><PgUp><PgUp><PgUp><PgUp><PgUp><PgUp><PgUp><PgUp>"), "main");
    assert_contains(display_press(display, "<End>"), "left  app");
}

TEST_MAIN(display_test(widths_follow_shares_and_siblings_keep_their_order),
          display_test(arrows_move_and_down_returns_the_way_it_came),
          display_test(enter_zooms_and_then_opens_the_function),
          display_test(inversion_joins_a_function_under_all_its_callers),
          display_test(search_gives_its_share_and_reaches_a_narrow_frame),
          display_test(a_baseline_marks_changes_but_not_noise),
          display_test(a_deep_stack_opens_where_it_forks))
