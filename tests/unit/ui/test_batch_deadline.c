/* Batch output when a signal has come, and names never do. */
#include "support/shell.h"
#include "support/story.h"
#include "support/test.h"
#include "ui/output/batch.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* Gives one update, and never ends. */
struct stuck_feed {
    struct feed feed;
    struct update *update;
};

static struct update *next(struct feed *feed)
{
    struct stuck_feed *stuck = (struct stuck_feed *)feed;
    struct update *update = stuck->update;

    stuck->update = NULL;
    return update;
}

static void ignore_finish(struct feed *feed)
{
    (void)feed;
}

static struct update *unnamed_second(void)
{
    struct story story;

    story_init(&story, 1);
    story_run(&story, (struct actor){.comm = "server", .pid = 10}, "main", 600);

    struct update *update = story_flush(&story);

    vec_each (name, &update->names) {
        free(name->function);
        free(name->source);
    }
    update->names.count = 0;
    story_fini(&story);
    return update;
}

static void write_late(const char *format)
{
    struct stuck_feed stuck = {{.fd = -1, .next = next, .finish = ignore_finish}, unnamed_second()};
    char *path = xasprintf("%s/%s", scratch_dir(), format);
    int passed_fd = eventfd(1, EFD_CLOEXEC);
    struct screens screens;
    struct ui_config config = {
        .format = format, .output = path, .screens = &screens, .quit_fd = passed_fd};
    struct error error = {0};

    screens_init(&screens);

    struct batch *batch = batch_open(&config, &error);

    require(batch, "%s", error.text);
    batch_set_deadline(batch, passed_fd);
    assert_int_equal(batch_run(batch, &stuck.feed, &error), 0);
    batch_close(batch);
    screens_fini(&screens);
    close(passed_fd);
    free(path);
}

static void what_was_measured_is_written_without_its_names(void **state)
{
    const char *stack = "server;[loading app] 600000000\n";

    (void)state;
    write_late("folded");
    assert_string_equal(shell_ok("cat folded"), stack);
    write_late("json");
    assert_contains(shell_ok("cat json"), "\"cpu_pct\": 60.0");
    write_late("recording");
    assert_string_equal(shell_ok("pmutop replay recording --format folded 2>&1"), stack);
}

TEST_MAIN(cmocka_unit_test(what_was_measured_is_written_without_its_names))
