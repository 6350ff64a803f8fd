/* Whatever -e perf accepts for a core PMU, pmutop accepts; `list` and `doctor` agree. */
#include "collect/events/events.h"
#include "collect/events/test_open.h"
#include "support/played.h"
#include "support/test.h"

#include <string.h>

static size_t refusals;

/* perf is slow here, so it is asked only about what pmutop refuses. */
static bool perf_accepts(const char *text, bool only_parses)
{
    struct output output = only_parses ? shell("perf record --dry-run -e \"%s\"", text)
                                       : shell("perf stat -a -x, -e \"%s\" true", text);
    size_t lacking = 0;
    size_t lines = 0;

    for (const char *at = output.err; (at = strchr(at, '\n')); at++)
        lines++;
    for (const char *at = output.err; (at = strstr(at, "<not supported>")); at++)
        lacking++;
    return output.status == 0 && (!lacking || (lacking < lines && !strchr(text, '{')));
}

/* Takes the text. */
static void compare(char *text, bool only_parses)
{
    struct test_open test_open = event_try(text);

    if (test_open.result != TEST_OPEN_WORKS && perf_accepts(text, only_parses)) {
        print_error("only perf accepts %s: %s\n", text, test_open.advice.cause);
        refusals++;
    }
    free(text);
}

static void assert_no_refusals(void)
{
    size_t count = refusals;

    refusals = 0;
    assert_int_equal(count, 0);
}

/* Generic, cache, sysfs and vendors' events, but for one whose code perf does not show. */
static void every_name_that_perf_lists(void **state)
{
    (void)state;
    need_program("perf");

    char *names = xstrdup(shell_ok("perf list --raw-dump hw cache pmu | tr ' ' '\\n' | sort -u | "
                                   "grep -v '^unc_\\|^msr/\\|l2_request_g1.all_no_prefetch'"));
    size_t count = 0;

    for (char *rest = names, *name; (name = strsep(&rest, "\n")) && *name;) {
        enum test_open_result result = event_try(name).result;

        count += result == TEST_OPEN_WORKS;
        /* A VM's kernel refuses thousands. The next test shows that perf gives it the same codes.
         */
        if (result != TEST_OPEN_WORKS && !(result == TEST_OPEN_LACKING && strchr(name, '.')))
            compare(xstrdup(name), false);
    }
    free(names);
    require(count > 30, "only %zu of perf's events work", count);
    assert_no_refusals();
}

/* libpfm4 answers for some of the same names. */
static void each_name_has_the_code_that_perf_gives_it(void **state)
{
    (void)state;
    need_program("perf");

    char *lines = xstrdup(shell_ok("perf list --details pmu | awk '/^  [a-z]/ { name = $1 } "
                                   "/^ +cpu[a-z_]*\\/event=.*\\/ *$/ { print name, $1 }'"));
    size_t count = 0;

    for (char *rest = lines, *terms; (terms = strsep(&rest, "\n")) && *terms; count++) {
        const char *name = strsep(&terms, " ");
        char *text = xasprintf("{%.*s/%s/,%s}", (int)strcspn(terms, "/"), terms, name, terms);
        struct event_list list;
        struct error error;

        if (events_parse(&list, text, &error) == 0) {
            const struct event *both = list.groups.items[0].events.items;
            const struct perf_event_attr *named = &both[0].parts.items[0].attr;
            const struct perf_event_attr *spelt = &both[1].parts.items[0].attr;

            if (named->config != spelt->config || named->config1 != spelt->config1) {
                print_error("%s is %#llx, %#llx and not %s\n", name, named->config, named->config1,
                            terms);
                refusals++;
            }
        } else {
            compare(xstrdup(name), false);
        }
        event_list_fini(&list);
        free(text);
    }
    free(lines);
    if (!count)
        skip_because("this perf has no table for the CPU");
    assert_no_refusals();
}

static const char *table_event(void)
{
    return played_model()->is_amd ? "ex_ret_brn" : "br_inst_retired.all_branches";
}

static void modifiers_on_each_form(void **state)
{
    static const char *const modifiers[] = {"u", "k", "h", "uk", "ukh", "G", "H",  "GH", "I",
                                            "D", "e", "S", "W",  "P",   "b", "uP", "kDW"};
    static const char *const precisions[] = {"p", "pp", "ppp", "upp"};
    const char *pmu = played_core(0).pmu;

    (void)state;
    need_program("perf");
    for (size_t i = 0; i < LENGTH(modifiers); i++) {
        compare(xasprintf("cycles:%s", modifiers[i]), false);
        compare(xasprintf("L1-dcache-loads:%s", modifiers[i]), false);
        compare(xasprintf("rc0:%s", modifiers[i]), false);
        compare(xasprintf("%s:%s", table_event(), modifiers[i]), false);
        compare(xasprintf("%s/event=0xc0/%s", pmu, modifiers[i]), false);
        compare(xasprintf("{cycles,instructions}:%s", modifiers[i]), false);
    }
    for (size_t i = 0; i < LENGTH(precisions); i++) {
        compare(xasprintf("cycles:%s", precisions[i]), false);
        compare(xasprintf("%s:%s", table_event(), precisions[i]), false);
    }
    assert_no_refusals();
}

static void terms_on_each_form(void **state)
{
    static const char *const for_counting[] = {
        "",        "name=x",    "name='a,b=c:d'", "name=a.b-c", "period=100003", "period=0x1000",
        "percore", "percore=1", "metric-id=m",    "config1=0",  "config2=0",     "period=0"};
    static const char *const for_sampling[] = {
        "freq=99",       "time",          "time=0",
        "call-graph=fp", "call-graph=no", "call-graph=dwarf,stack-size=4096",
        "max-stack=8",   "inherit",       "overwrite",
        "no-overwrite",  "nr=1000000",    "aux-sample-size=0"};
    static const char *const of_the_pmu[] = {"cmask=1", "cmask=2,inv", "edge,cmask=1",
                                             "inv=0",   "umask=0x00",  "cmask=1, inv=1"};
    static const char *const in_the_pmu[] = {"rc0",
                                             "r0xc0",
                                             "config=0xc0",
                                             "event=192",
                                             "instructions",
                                             "cycles",
                                             "cpu-cycles",
                                             "branch-misses",
                                             "L1-dcache-loads",
                                             "event=instructions",
                                             "cmask=1,instructions"};
    const char *pmu = played_core(0).pmu;

    (void)state;
    need_program("perf");
    for (size_t i = 0; i < LENGTH(for_counting) + LENGTH(for_sampling); i++) {
        bool samples = i >= LENGTH(for_counting);
        const char *terms = samples ? for_sampling[i - LENGTH(for_counting)] : for_counting[i];

        compare(xasprintf("cycles/%s/", terms), samples);
        compare(xasprintf("rc0/%s/u", terms), samples);
        compare(xasprintf("%s/%s/", table_event(), terms), samples);
        compare(xasprintf("%s/event=0xc0%s%s/", pmu, *terms ? "," : "", terms), samples);
    }
    for (size_t i = 0; i < LENGTH(of_the_pmu); i++) {
        compare(xasprintf("%s/%s/", table_event(), of_the_pmu[i]), false);
        compare(xasprintf("%s/%s,%s/", pmu, table_event(), of_the_pmu[i]), false);
        compare(xasprintf("%s/event=0xc0,%s/", pmu, of_the_pmu[i]), false);
    }
    for (size_t i = 0; i < LENGTH(in_the_pmu); i++)
        compare(xasprintf("%s/%s/", pmu, in_the_pmu[i]), false);
    assert_no_refusals();
}

static void groups_and_other_spellings(void **state)
{
    static const char *const texts[] = {
        "{cycles}",
        "{cycles:u,instructions:k}",
        "{cycles,instructions},{branches,branch-misses}:u",
        "{ cycles , instructions }",
        "ipc{cycles,instructions}",
        "ipc{cycles,instructions}:u,branches",
        "{cpu-clock,cycles,page-faults}",
        "{cycles,cycles}",
        "{slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound}",
        "{cpu_core/slots/,cpu_core/topdown-retiring/}",
        "cycles:",
        "cpu-cycles,branch-instructions",
        "l1d-load-miss",
        "L1-dcache-misses-load",
        "L1-data-read-access",
        "Data-TLB-misses",
        "branches-loads",
        "bpu",
        "cp*/event=0xc0/",
        "ibs_op//",
        "ibs_op/cnt_ctl=1/",
    };

    (void)state;
    need_program("perf");
    for (size_t i = 0; i < LENGTH(texts); i++)
        compare(xstrdup(texts[i]), false);
    assert_no_refusals();
}

static void list_tries_each_event_as_it_would_be_opened(void **state)
{
    const struct played_model *model = played_model();

    (void)state;
    if (model->has_fixed_metrics)
        assert_lacks(shell_ok("pmutop list '*/topdown-*'"), "  no ");
    if (model->is_amd) {
        assert_int_equal(event_try("ibs_op//").result, TEST_OPEN_WORKS);
        assert_int_equal(event_try("cycles:pp").result, TEST_OPEN_WORKS);
    }
    assert_contains(shell_ok("pmutop list %s", table_event()), "  yes ");
}

static void a_hybrid_pmu_works_without_its_e_cores(void **state)
{
    (void)state;
    if (!played_model()->is_hybrid)
        skip_because("this CPU has one kind of core");
    shell_ok("echo 0 >/sys/devices/system/cpu/cpu1/online");
    assert_contains(shell_ok("pmutop list cycles"), "yes    cycles ");
    assert_contains(shell("pmutop doctor").out, "cycles count");
    assert_contains(event_try("cpu_atom/cycles/").advice.cause, "offline");
}

TEST_MAIN(played_test(every_name_that_perf_lists),
          played_test(each_name_has_the_code_that_perf_gives_it),
          played_test(modifiers_on_each_form), played_test(terms_on_each_form),
          played_test(groups_and_other_spellings),
          played_test(list_tries_each_event_as_it_would_be_opened),
          played_test(a_hybrid_pmu_works_without_its_e_cores))
