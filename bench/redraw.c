/*
 * CPU time from a key to the redrawn canvas at 200 by 60, with ten minutes of history and 100,000
 * distinct stacks. Prints a line for each kind of key: its name, the worst and the median in ms.
 */
#include "base/clock.h"
#include "base/hash.h"
#include "support/display.h"

#include <stdio.h>

#define SECONDS 600
#define STACKS 100000
#define THREADS 4
#define RUNS 125 /* of each thread a second */
#define REPEATS 9

static void tell_second(struct display *display)
{
    static unsigned told;

    for (int thread = 0; thread < THREADS; thread++) {
        for (int run = 0; run < RUNS; run++) {
            unsigned stack = told++ % STACKS;
            char chain[256];

            snprintf(
                chain, sizeof chain,
                "_start;main;serve;loop;poll;dispatch;route%u;handler%u;step%u;helper%u;leaf%u",
                stack % 5, stack % 50, stack % 500, stack % 5000,
                (unsigned)(hash_mix(stack % 5000) + stack / 5000) % 2000);
            story_run(
                &display->story,
                (struct actor){.comm = "worker", .pid = 100, .tid = 100 + thread, .cpu = thread},
                chain, 2);
        }
    }
    display_tell(display);
}

static int by_size(const void *first, const void *second)
{
    return COMPARE(*(const double *)first, *(const double *)second);
}

/* With no key, it times the refresh after a new interval. */
static void measure(struct display *display, const char *name, const char *before, int key,
                    const char *after)
{
    double ms[REPEATS];

    for (int i = 0; i < REPEATS; i++) {
        tell_second(display);
        if (key)
            display_press(display, before);

        uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

        if (key)
            ui_press(&display->ui, key, 0, 0);
        else
            ui_draw(&display->ui);
        ms[i] = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / 1e6;
        display_press(display, after);
    }
    qsort(ms, REPEATS, sizeof *ms, by_size);
    printf("%s\t%.2f\t%.2f\n", name, ms[REPEATS - 1], ms[REPEATS / 2]);
}

static void measure_all(struct display *display, const char *window)
{
    static const struct {
        const char *name;
        const char *before;
        int key;
        const char *after;
    } cases[] = {
        {"refresh", "", 0, ""},
        {"cpus", "", '1', "2"},
        {"threads", "1", '2', ""},
        {"functions", "", '3', "2"},
        {"chains", "", '4', "2"},
        {"flame", "", '5', "2"},
        {"timeline", "", '6', "2"},
        {"move", "", CODE_DOWN, "<Home>"},
        {"drill", "", CODE_ENTER, "<Esc>"},
        {"callers", "3", CODE_ENTER, "<Esc>2"},
        {"sort", "3", '>', "P2"},
        {"search", "3/leaf19", '9', "<Esc><Home>2"},
        {"baseline", "", 'b', "b"},
        {"rewind", "", '[', " "},
        {"longer window", "{", '}', ""},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        char *name = xasprintf("%s, %s", cases[i].name, window);

        measure(display, name, cases[i].before, cases[i].key, cases[i].after);
        free(name);
    }
}

int main(void)
{
    struct display *display = display_new(THREADS);

    for (int second = 0; second < SECONDS; second++)
        tell_second(display);
    display_resize(display, 200, 60);
    measure_all(display, "5 s");
    display->ui.window.length_ns = SECONDS * NS_PER_S;
    measure_all(display, "10 min");
    display_free(display);
    return 0;
}
