/* The verdict, the key that samples a column's event, and the columns of -e. */
#include "support/display.h"
#include "support/test.h"

#include <math.h>

static void count(struct display *display, struct actor actor, const char *event, double value,
                  float coverage)
{
    struct builder *builder = &display->story.builder;

    builder_count(builder, ENTITY_THREAD, story_thread(&display->story, actor), actor.cpu,
                  builder_counter(builder, event, false),
                  (struct reading){(uint64_t)value, coverage, false});
}

static void show_screen(struct display *display, const char *name)
{
    struct error error;

    display->ui.settings.counters.screen = screens_find(&display->screens, name, &error);
}

static void the_verdict_is_the_largest_share(void **state)
{
    static const char *const events[] = {"slots_retiring", "slots_bad_speculation",
                                         "slots_frontend", "slots_backend"};
    static const struct {
        struct actor actor;
        double slots[4];
        float coverage;
        const char *verdict;
    } cases[] = {
        {{.comm = "tight", .pid = 10}, {70, 10, 10, 10}, 1, " retiring "},
        {{.comm = "branchy", .pid = 11}, {20, 40, 20, 20}, 1, " speculation "},
        {{.comm = "sprawling", .pid = 12}, {20, 10, 36, 34}, 1, " front end "},
        {{.comm = "chasing", .pid = 13}, {5, 0, 5, 90}, 0.5F, "~back end "},
        {{.comm = "unsure", .pid = 14}, {60, 10, 10, NAN}, 1, NULL},
    };
    struct display *display = *state;

    show_screen(display, "topdown");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        story_run(&display->story, cases[i].actor, "main", 100);
        count(display, cases[i].actor, "slots_total", 100, 1);
        for (size_t share = 0; share < LENGTH(events); share++)
            if (!isnan(cases[i].slots[share]))
                count(display, cases[i].actor, events[share], cases[i].slots[share],
                      cases[i].coverage);
    }
    display_tell(display);
    assert_contains(display_press(display, ""), "VERDICT");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const char *line = display_line(display, cases[i].actor.comm);

        if (cases[i].verdict)
            assert_contains(line, cases[i].verdict);
        else
            assert_lacks(line, "retiring");
    }
    assert_contains(display_click(display, CODE_CLICK, "VERDICT"), "VERDICT▲");
    assert_contains(display_press(display, "E"), "slots cannot be sampled");
    assert_string_equal(display->request.sampled_event, "");
}

static void without_top_down_there_is_no_verdict(void **state)
{
    struct display *display = *state;

    show_screen(display, "topdown");
    story_run(&display->story, (struct actor){.comm = "app", .pid = 10}, "main", 100);
    display_tell(display);
    assert_lacks(display_press(display, ""), "VERDICT");
}

static void a_key_samples_the_sorted_columns_event(void **state)
{
    struct display *display = *state;
    struct actor app = {.comm = "app", .pid = 10};

    story_run(&display->story, app, "main", 100);
    count(display, app, "instructions", 1000, 1);
    count(display, app, "cache-misses", 7, 1);
    display_tell(display);
    assert_contains(display_press(display, "E"), "CPU% has no event to sample");
    display_click(display, CODE_CLICK, "CMISS/ki");
    display_press(display, "E");
    assert_string_equal(display->request.sampled_event, "cache-misses");
    display_press(display, "E");
    assert_string_equal(display->request.sampled_event, "");
    assert_contains(display_press(display, "3E"), "e chooses the event");
}

static void events_have_columns_under_their_counters_names(void **state)
{
    struct columns columns = {0};

    (void)state;
    columns_add_counters(
        &columns, NULL,
        (struct counter_choice){.events = "ipc{ cycles , cpu/event=1,name=x/}:u,r1/name='a,b'/"});
    assert_int_equal(columns.list.count, 3);
    assert_string_equal(columns.list.items[0].key, "cycles");
    assert_string_equal(columns.list.items[1].key, "x");
    assert_string_equal(columns.list.items[2].key, "a,b");
    columns_fini(&columns);
}

TEST_MAIN(display_test(the_verdict_is_the_largest_share),
          display_test(without_top_down_there_is_no_verdict),
          display_test(a_key_samples_the_sorted_columns_event),
          cmocka_unit_test(events_have_columns_under_their_counters_names))
