/* The guest plays what support/played.h says. perf reads it, so none of this rests on pmutop. */
#include "support/played.h"
#include "support/test.h"

#include <string.h>

/* The count on the line of `perf stat -x,` that names the event. */
static double count_of(const char *report, const char *event)
{
    const char *at = strstr(report, event);

    require(at, "no %s in:\n%s", event, report);
    while (at > report && at[-1] != '\n')
        at--;
    return strtod(at, NULL);
}

static void perf_reads_the_played_rates(void **state)
{
    (void)state;
    for (int cpu = 0; cpu <= played_model()->is_hybrid; cpu++) {
        struct played_core core = played_core(cpu);
        const char *report = shell_ok("taskset -c %d perf stat -x, -e task-clock -e '{"
                                      "%s/cpu-cycles/,%s/instructions/,%s/branch-misses/}' "
                                      "spin 0.5 2>&1",
                                      cpu, core.pmu, core.pmu, core.pmu);
        double cycles = count_of(report, "cpu-cycles");

        assert_played(cycles / count_of(report, "task-clock") / 1e6, core.ghz);
        assert_played(count_of(report, "instructions") / cycles, core.ipc);
        assert_played(1000 * count_of(report, "branch-misses") / cycles,
                      PLAYED_BRANCH_MISSES_PER_KILOCYCLE);
    }
}

static void the_driver_offers_what_the_model_has(void **state)
{
    const struct played_model *model = played_model();
    const char *files = shell_ok("cd /sys/bus/event_source/devices && ls . %s/caps %s/events",
                                 played_core(0).pmu, played_core(0).pmu);

    (void)state;
    assert_int_equal(strstr(files, "\nibs_op\n") != NULL, model->is_amd);
    assert_int_equal(strstr(files, "\ncpu_atom\n") != NULL, model->is_hybrid);
    assert_int_equal(strstr(files, "\nslots\n") != NULL, model->has_fixed_metrics);
    assert_int_equal(strstr(files, "\nbranches\n") != NULL, model->has_lbr);
    assert_int_equal(
        shell("grep '[1-9]' /sys/bus/event_source/devices/%s/caps/max_precise", played_core(0).pmu)
                .status == 0,
        model->has_pebs);
}

TEST_MAIN(played_test(perf_reads_the_played_rates),
          played_test(the_driver_offers_what_the_model_has))
