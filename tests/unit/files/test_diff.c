/* What diff calls a change, on known runs. */
#include "support/shell.h"
#include "support/story.h"
#include "support/test.h"
#include "ui/output/diff.h"

struct part {
    const char *chain;
    int ms;
};

static char *written;

static void write_both(FILE *out, const struct diff *diff)
{
    size_t size;

    free(written);
    out = must(open_memstream(&written, &size));
    diff_as_json(out, diff);
    diff_as_text(out, diff);
    fclose(out);
}

/* Each second of a run has the same parts. Gives the JSON line, and then the text. */
static const char *compare(const struct part *old, int old_seconds, const struct part *new,
                           int new_seconds)
{
    struct diff_side sides[SIDE_COUNT];
    struct error error;

    for (enum diff_side_id side = 0; side < SIDE_COUNT; side++) {
        struct story story;

        story_init(&story, 1);
        diff_side_init(&sides[side], side == SIDE_OLD ? "before" : "after");
        for (int left = side == SIDE_OLD ? old_seconds : new_seconds; left; left--) {
            for (const struct part *part = side == SIDE_OLD ? old : new; part->chain; part++)
                story_run(&story, (struct actor){.comm = "app", .pid = 10 + (int)side}, part->chain,
                          part->ms);
            story_tell(&story, &sides[side].model);
        }
        story_fini(&story);
    }
    require(diff_write(sides, &(struct focus){0}, write_both, &error) == 0, "%s", error.text);
    for (enum diff_side_id side = 0; side < SIDE_COUNT; side++)
        diff_side_fini(&sides[side]);
    return written;
}

static const json_t *section_of(const char *both, const char *name)
{
    char *line = must(strndup(both, strcspn(both, "\n") + 1));
    const json_t *section = json_object_get(json_array_get(json_lines(line), 0), name);

    free(line);
    return section;
}

static void noise_is_not_shown_as_change(void **state)
{
    const char *both = compare(
        (const struct part[]){{"main;a", 510}, {"main;b", 480}, {"main;a;irq_[k]", 2}, {0}}, 1,
        (const struct part[]){{"main;a", 485}, {"main;b", 505}, {"main;b;irq_[k]", 3}, {0}}, 1);

    (void)state;
    assert_int_equal(json_array_size(section_of(both, "matched")), 2);
    assert_int_equal(json_array_size(section_of(both, "too_rare")), 2);
    assert_contains(both, "Old only (0)");
    assert_contains(both, "New only (0)");
    assert_lacks(both, "true");
}

static void a_new_function_is_found_though_each_of_its_chains_is_rare(void **state)
{
    const char *both = compare((const struct part[]){{"main;a", 900}, {0}}, 1,
                               (const struct part[]){{"main;a", 900},
                                                     {"main;log;open", 9},
                                                     {"main;log;format", 9},
                                                     {"main;log;write", 9},
                                                     {"main;log;close", 9},
                                                     {0}},
                               1);

    (void)state;
    assert_int_equal(json_array_size(section_of(both, "new_only")), 4);
    assert_contains(strstr(both, "New only (4)"), "format < log < main\n");
}

static void a_run_of_half_the_length_costs_half_at_the_same_shares(void **state)
{
    static const struct part parts[] = {{"main;a", 600}, {"main;b", 300}, {0}};
    const char *both = compare(parts, 4, parts, 2);
    const json_t *row = json_array_get(section_of(both, "matched"), 0);

    (void)state;
    assert_near(json_at(row, "old_cost"), 2.4e9, 0);
    assert_near(json_at(row, "new_cost"), 1.2e9, 0);
    assert_near(json_at(row, "new_cost_per_s"), 0.6e9, 1);
    assert_contains(both,
                    "  66.7   66.7       ~       2.4 s     1.2 s    -50%       ~   a < main\n");
}

static void a_share_that_rose_need_not_have_cost_more(void **state)
{
    const char *both = compare((const struct part[]){{"main;a", 300}, {"main;b", 600}, {0}}, 2,
                               (const struct part[]){{"main;a", 300}, {"main;b", 100}, {0}}, 2);

    (void)state;
    assert_contains(both,
                    "  33.3   75.0   +41.7      600 ms    600 ms       ~       ~   a < main\n");
    assert_contains(both,
                    "  66.7   25.0   -41.7       1.2 s    200 ms    -83%    -83%   b < main\n");
}

TEST_MAIN(cmocka_unit_test(noise_is_not_shown_as_change),
          cmocka_unit_test(a_new_function_is_found_though_each_of_its_chains_is_rare),
          cmocka_unit_test(a_run_of_half_the_length_costs_half_at_the_same_shares),
          cmocka_unit_test(a_share_that_rose_need_not_have_cost_more))
