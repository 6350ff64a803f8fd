/* The Annotation view: keys in, screen out. */
#include "base/clock.h"
#include "support/display.h"
#include "support/test.h"

#define FILE_KEY 77
#define START 0x1000
#define LINE_COUNT 60 /* line N is one instruction of 4 bytes */

static const struct actor app = {.comm = "app", .pid = 10};

static uint64_t offset_of(uint32_t line)
{
    return START + 4 * (uint64_t)(line - 1);
}

/* A second with so many milliseconds on lines 40 and 5 of the function "hot". */
static void tell(struct display *display, uint32_t late_ms, uint32_t early_ms)
{
    struct builder *builder = &display->story.builder;
    struct file file = {.kind = FILE_USER, .key = FILE_KEY, .path = "app"};
    const uint32_t spots[][2] = {{40, late_ms}, {5, early_ms}};

    story_run(&display->story, app, "main", 100);
    for (size_t i = 0; i < LENGTH(spots); i++) {
        struct place place = {.file = &file, .offset = offset_of(spots[i][0])};
        struct sample sample = {
            .thread = story_thread(&display->story, app),
            .stack = builder_stack(builder, &place, 1),
            .counter = (uint8_t)builder_counter(builder, "cpu-clock", true),
            .count = spots[i][1],
            .weight = spots[i][1] * NS_PER_MS,
        };

        builder_sample(builder, &sample, 0);
        vec_push(&builder->update->names, (struct frame_name){.file_key = FILE_KEY,
                                                              .offset = place.offset,
                                                              .start = START,
                                                              .size = 4 * LINE_COUNT,
                                                              .function = xstrdup("hot")});
    }
    display_tell(display);
}

enum source {
    SOURCE_FRESH,
    SOURCE_STALE,
    SOURCE_MISSING
};

static void answer(struct display *display, enum source source)
{
    struct update *update = update_new();
    struct annotation *annotation = update->annotation = xcalloc(1, sizeof *annotation);

    annotation->file_key = display->request.annotate_file_key;
    annotation->start = display->request.annotate_start;
    annotation->problem = source == SOURCE_MISSING ? xstrdup("cannot read /src/hot.c") : NULL;
    for (uint32_t line = 1; line <= LINE_COUNT; line++) {
        vec_push(&annotation->lines,
                 (struct source_line){
                     .path = xstrdup("/src/hot.c"),
                     .number = line,
                     .text = source == SOURCE_MISSING ? NULL : xasprintf("step(%u);", line),
                     .inlined = line == 40 ? xstrdup("mix") : NULL,
                     .is_stale = source == SOURCE_STALE,
                 });
        vec_push(&annotation->instructions,
                 (struct instruction){offset_of(line), offset_of(line), 4, (int32_t)line - 1,
                                      xasprintf("add #%u!", line)});
    }
    assert_int_equal(model_apply(&display->ui.model, update), 0);
    ui_draw(&display->ui);
}

static struct display *annotated(void **state, enum source source)
{
    tell(*state, 675, 225);
    assert_contains(display_press(*state, "3a"), "Reading the code");
    answer(*state, source);
    return *state;
}

static void it_opens_on_the_hottest_line_and_names_what_was_inlined(void **state)
{
    struct display *display = annotated(state, SOURCE_FRESH);

    assert_int_equal(display->request.annotate_size, 4 * LINE_COUNT);
    assert_contains(display_cursor_line(display), "step(40);");
    assert_contains(display_line(display, "add #40!"), "75.0");
    assert_contains(display_press(display, ""),
                    "hot.c:40  75.0% of the function, 67.5% of all  inlined from mix");
}

static void the_panes_follow_each_other(void **state)
{
    struct display *display = annotated(state, SOURCE_FRESH);

    assert_contains(display_press(display, "n"), "add #5!");
    assert_contains(display_press(display, "<Right>/#58<Enter>"), "step(58);");
    assert_contains(display_cursor_line(display), "add #58!");
    assert_contains(display_press(display, "<Left><Home>"), "add #40!");
}

static void shares_are_live_and_stand_beside_the_baseline(void **state)
{
    struct display *display = annotated(state, SOURCE_FRESH);

    display_press(display, "b");
    for (int second = 0; second < 6; second++)
        tell(display, 90, 810);
    assert_contains(display_cursor_line(display), "25.0→ 90.0");
    assert_contains(display_cursor_line(display), "step(5);");
}

static void stale_source_is_flagged(void **state)
{
    assert_contains(display_press(annotated(state, SOURCE_STALE), ""),
                    "hot.c is newer than the binary");
}

static void without_source_the_instructions_stand_alone(void **state)
{
    struct display *display = annotated(state, SOURCE_MISSING);

    assert_contains(display_press(display, ""), "cannot read /src/hot.c");
    assert_contains(display_cursor_line(display), "add #40!");
    assert_contains(display_cursor_line(display), "mix hot.c:40");
}

static void a_recording_shows_the_sampled_offsets(void **state)
{
    struct display *display = *state;

    display->feed.is_live = false;
    tell(display, 675, 225);
    assert_contains(display_press(display, "3a"), "holds no code");
    assert_contains(display_line(display, " 109c"), "75.0");
}

static void a_python_function_shows_its_sampled_lines(void **state)
{
    struct display *display = *state;

    story_sample(&display->story, app, LAYER_PYTHON, "handle@web.py", 100);
    display_tell(display);
    if (display->ui.common_focus.frames == FRAMES_NATIVE)
        display_press(display, "l");
    assert_contains(display_press(display, "3a"), "web.py:7  100.0% of the function");
    assert_int_equal(display->request.annotate_file_key, 0);
}

static void no_size_breaks_it(void **state)
{
    struct display *display = annotated(state, SOURCE_STALE);

    for (int width = 0; width < 150; width += 1 + width / 6) {
        for (int height = 0; height < 26; height++) {
            display_resize(display, width, height);
            display_press(display, "<End><Enter><PgUp>n<Home>");
        }
    }
    display_resize(display, 200, 60);
    assert_contains(display_press(display, "<Left><Home>"), "hot.c:40  75.0%");
}

TEST_MAIN(display_test(it_opens_on_the_hottest_line_and_names_what_was_inlined),
          display_test(the_panes_follow_each_other),
          display_test(shares_are_live_and_stand_beside_the_baseline),
          display_test(stale_source_is_flagged),
          display_test(without_source_the_instructions_stand_alone),
          display_test(a_recording_shows_the_sampled_offsets),
          display_test(a_python_function_shows_its_sampled_lines), display_test(no_size_breaks_it))
