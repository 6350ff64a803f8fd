/* Saving what is in focus. */
#include "support/shell.h"
#include "support/test.h"
#include "support/told.h"
#include "ui/output/sink.h"

#include <stdio.h>

static struct scope two_seconds(struct told *told)
{
    struct scope scope;

    for (int second = 0; second < 2; second++) {
        story_run(&told->story, (struct actor){.comm = "server", .pid = 10},
                  "main;sys_read_[k];vfs_read_[k]", 100 + 200 * second);
        story_run(&told->story, (struct actor){.comm = "private", .pid = 20}, "main", 100);
        scope = told_flush(told);
    }
    told->focus = (struct focus){.comm = "server", .folds_kernel = true};
    return scope;
}

/* Gives the error, or "". */
static const char *save_as(const struct scope *scope, const char *name)
{
    static struct error error;
    struct screens screens;
    char path[512];

    error = (struct error){0};
    screens_init(&screens);
    snprintf(path, sizeof path, "%s/%s", scratch_dir(), name);
    save_scope(path, scope, &(struct ui_config){.screens = &screens}, &error);
    screens_fini(&screens);
    return error.text;
}

static void the_extension_chooses_the_format_and_the_focus_what_is_in_it(void **state)
{
    static const char *const cases[][2] = {
        {"a.folded", "server;main;sys_read_[k];vfs_read_[k] 400000000\n"},
        {"a.SVG", "vfs_read: 100.00%, 400.0 ms"},
        {"a.json", "\"cpu_pct\": 30.0"},
        {"a.csv", "\"server\""},
        {"a.txt", "HOT FUNCTION"},
        {"a.prom", "pmutop_comm_cpu_ratio{comm=\"server\"} 0.2\n"},
        {"a.pb.gz", "vfs_read"},
        {"a.anything", "PMUTOP"},
    };
    struct scope scope = two_seconds(*state);

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_string_equal(save_as(&scope, cases[i][0]), "");

        const char *text = shell_ok("gzip -dcf %s | tr -d '\\0'", cases[i][0]);

        require(strcasestr(text, cases[i][1]), "%s lacks %s", cases[i][0], cases[i][1]);
        assert_lacks(text, "private");
    }
}

static void nothing_is_overwritten(void **state)
{
    static const char *const names[] = {"old.svg", "old.prom", "old.pmutop", "link.json"};
    struct scope scope = two_seconds(*state);

    shell_ok("echo kept | tee old.svg old.prom old.pmutop && ln -s old.svg link.json");
    for (size_t i = 0; i < LENGTH(names); i++) {
        assert_contains(save_as(&scope, names[i]), "exists");
        assert_string_equal(shell_ok("cat %s", names[i]), "kept\n");
    }
}

TEST_MAIN(told_test(the_extension_chooses_the_format_and_the_focus_what_is_in_it),
          told_test(nothing_is_overwritten))
