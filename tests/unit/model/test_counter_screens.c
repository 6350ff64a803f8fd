/* Formulas, files of screens, and metrics over rows. */
/* guest: --cpus 1 */
#include "model/query/screens.h"
#include "support/test.h"

#include <math.h>

static struct screens screens;
static struct catalog catalog;
static struct error error;

static int set_up(void **state)
{
    (void)state;
    screens_init(&screens);
    catalog_init(&catalog);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    screens_fini(&screens);
    catalog_fini(&catalog);
    return 0;
}

static int add(const char *text)
{
    return screens_add(&screens, "my.ini", text, strlen(text), &error);
}

static const char *events_of(const char *name)
{
    static char events[REQUEST_TEXT_SIZE];
    const struct counter_screen *screen = screens_find(&screens, name, &error);

    require(screen, "%s", error.text);
    counter_screen_events(screen, events);
    return events;
}

/* The names, in order of appearance, are 8, 2 and missing. */
static double value_of(const char *text)
{
    struct formula formula;

    require(formula_parse(&formula, text, &error) == 0, "%s: %s", text, error.text);

    double value = formula_evaluate(&formula, (const double[]){8, 2, NAN});

    formula_fini(&formula);
    return value;
}

static void formulas_follow_the_usual_rules(void **state)
{
    (void)state;
    assert_near(value_of("1 + 2 * 3 - 8 / 4 / 2"), 6, 0);
    assert_near(value_of("10 - 3 - 2"), 5, 0);
    assert_near(value_of("-(1 + 2) * -1e3"), 3000, 0);
    assert_near(value_of("cache-misses - cycles:u"), 6, 0);
    assert_near(value_of("a*A/\"cpu/event=1,umask=2/\""), 32, 0);
    assert_near(value_of("MAX(0, min(a, b) - a) + .5"), 0.5, 0);
    assert_true(isnan(value_of("a / (b - 2)")));
    assert_true(isnan(value_of("a + b + max(0, c)")));
    assert_true(isnan(value_of("min(100, a / 0)")));
}

static void formulas_past_the_limits_are_refused(void **state)
{
    static char text[100000];
    struct formula formula;

    (void)state;
    memset(text, '(', sizeof text - 1);
    assert_int_equal(formula_parse(&formula, text, &error), -1);
    assert_contains(error.text, "at most 32 deep");
    for (size_t i = 0; i < sizeof text - 1; i++)
        text[i] = i % 2 ? '+' : '1';
    assert_int_equal(formula_parse(&formula, text, &error), -1);
    assert_contains(error.text, "at most 128 values");
    assert_int_equal(formula_parse(&formula, "a+b+c+d+e+f+g+h+i+j+k+l+m+n+o+p+q", &error), -1);
    assert_contains(error.text, "at most 16 names");
}

static void the_events_of_a_ratio_share_a_group(void **state)
{
    (void)state;
    assert_string_equal(
        events_of(NULL),
        "{instructions,cycles,cache-misses},{branch-misses,branches},context-switches,page-faults");
    assert_int_equal(add("[screen s]\nmetrics = p q r\n[metric p]\nformula = a / b\n"
                         "[metric q]\nformula = c / d / run_ns\n[metric r]\nformula = D / B\n"),
                     0);
    assert_string_equal(events_of("s"), "{a,b,c,d}");
    assert_null(screens_find(&screens, "cash", &error));
    assert_contains(
        error.text,
        "'cash'; there are: overview cache branches tlb topdown topdown2 scheduler memory s");
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    static const char *const forms[] = {
        "[screen mine]\nmetrics = cpi, ipc\n[metric cpi]\ntitle = CPI\nformat = count\nformula = "
        "cycles / instructions\n",
        "\xef\xbb\xbf[screen mine]\r\nmetrics=cpi,ipc\r\n\r\n[metric "
        "cpi]\r\ntitle=CPI\r\nformat=count\r\nformula=cycles/instructions",
        "\xef\xbb\xbf# note\n\n  [ SCREEN  Mine ]  \n\tMETRICS = CPI , Ipc,\n [Metric CPI]\n  "
        "Title = CPI \n  FORMAT : Count ; note\n  formula = cycles / instructions\t\n",
        "[screen mine] # new\nmetrics\xc2\xa0= \"cpi, ipc\"\n[metric cpi]\ntitle =\xc2\xa0'CPI'  # "
        "checked\nformat = \"count\"\nformula = cycles / instructions # low is good\n",
        "[metric cpi]\rtitle = CPI\rformat = count\rformula = cycles / instructions\r[screen "
        "mine]\rmetrics = cpi ipc\r",
    };

    for (size_t i = 0; i < LENGTH(forms); i++) {
        require(add(forms[i]) == 0, "form %zu: %s", i, error.text);
        assert_string_equal(events_of("mine"), "{cycles,instructions}");

        const struct counter_screen *screen = vec_last(&screens.list);

        assert_string_equal(screen->name, "mine");
        assert_int_equal(screen->metrics.count, 2);
        assert_string_equal(screen->metrics.items[0]->name, "cpi");
        assert_string_equal(screen->metrics.items[0]->title, "CPI");
        assert_int_equal(screen->metrics.items[0]->format, METRIC_COUNT);
        tear_down(state);
        set_up(state);
    }
}

static void a_users_metric_replaces_the_built_in_one(void **state)
{
    (void)state;
    assert_int_equal(add("[metric ipc]\ntitle = I\x1b[2J\nformula = uops / cycles\n"), 0);
    assert_contains(events_of("overview"), "{uops,cycles}");
    assert_string_equal(screens_find_metric(&screens, "ipc")->title, "I?[2J");
}

static void a_mistake_gives_file_line_and_cause_and_adds_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"title = x\n", "my.ini:1: expected [screen NAME] or [metric NAME] first"},
        {"\n[scren a]\n\nhelp = x\n", "my.ini:2: expected [screen NAME]"},
        {"[metric a b]\nformula = 1\n", "my.ini:1: expected [screen NAME]"},
        {"[metric a]\nformula 1\nformula = (\n", "my.ini:2: expected KEY = VALUE"},
        {"[metric a]\r\nformul = 1\r\n", "my.ini:2: unknown key 'formul'"},
        {"[metric a]\nformula = 1\nformula = 2\n", "my.ini:3: 'formula' is already on line 2"},
        {"[metric a]\nformula = 1\n[metric A]\nformula = 2\n",
         "my.ini:3: [metric A] is already on line 1"},
        {"[metric a]\ntitle = A\n", "my.ini:1: metric a needs a line 'formula = ...'"},
        {"[metric a]\nformula = 1\nformat = hex\n", "my.ini:3: unknown format 'hex'"},
        {"[metric a]\n#\nformula = (cycles / 2\n", "my.ini:3: expected ')' at the end"},
        {"[metric a]\nformula = cycles % 2\n", "my.ini:2: expected one of + - * / before '% 2'"},
        {"[metric a]\nformula = 1,5 * cycles\n", "my.ini:2: expected one of + - * / before ',5"},
        {"[metric a]\nformula = log(cycles)\n", "my.ini:2: no function is named 'log'"},
        {"[metric a]\nformula = 1\n[screen s]\nmetrics = a, b\n",
         "my.ini:4: no metric is named 'b'"},
        {"[metric a]\nformula = \"cs / 2\"\n", "my.ini:2: quotes go around one event"},
        {"[screen s]\nhelp = none\n", "my.ini:1: screen s needs a line 'metrics = ...'"},
    };
    static char text[SCREEN_FILE_LIMIT + 2];

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(add(cases[i][0]), -1);
        assert_contains(error.text, cases[i][1]);
        assert_null(screens_find_metric(&screens, "a"));
    }
    memset(text, 'a', 300);
    assert_int_equal(add(text), -1);
    assert_contains(error.text, "my.ini:1: a line may have at most");
    memset(text, '\n', sizeof text - 1);
    assert_int_equal(add(text), -1);
    assert_contains(error.text, "at most 65536 bytes");
    assert_int_equal(screens_add(&screens, "my.ini", "\xff\xfe[\0", 4, &error), -1);
    assert_contains(error.text, "save it as UTF-8");
}

static struct bound_metric bound(const char *name)
{
    return metric_bind(screens_find_metric(&screens, name), &catalog);
}

static void count(const char *name)
{
    catalog_add_counter(&catalog, &(struct counter){.name = (char *)name});
}

static void a_metric_is_as_sure_as_its_worst_counter(void **state)
{
    struct total totals[] = {
        {.value = NAN},
        {.value = 4e9, .coverage = 0.5F},
        {.value = 1e9, .coverage = 1, .is_estimated = true},
        {.value = 600, .coverage = 1},
    };
    struct task_table tasks = {.duration_ns = 3000000000, .counter_count = LENGTH(totals)};
    struct task_row task = {.totals = totals,
                            .value[THREAD_RUN_NS] = 2000000000,
                            .value[THREAD_PREEMPTED_NS] = MISSING};
    struct cpu_table cpus = {.duration_ns = 3000000000, .counter_count = LENGTH(totals)};
    struct cpu_row cpu = {.totals = totals, .value[CPU_BUSY_NS] = 1000000000};

    (void)state;
    count("cycles:u");
    count("instructions:u");
    count("context-switches");

    struct bound_metric ipc = bound("ipc");
    struct bound_metric ghz = bound("ghz");
    struct bound_metric switches = bound("switches_per_s");
    struct bound_metric queue = bound("queue_ns");
    struct bound_metric misses = bound("llc_mpki");
    struct row_values of_task = task_row_values(&tasks, &task);
    struct row_values of_cpu = cpu_row_values(&cpus, &cpu);
    struct total result = metric_evaluate(&ipc, &of_task);

    assert_near(result.value, 0.25, 0);
    assert_near(result.coverage, 0.5, 0);
    assert_true(result.is_estimated);
    result = metric_evaluate(&switches, &of_task);
    assert_true(result.value == 200 && result.coverage == 1 && !result.is_estimated);
    assert_near(metric_evaluate(&ghz, &of_task).value, 2, 0);
    assert_near(metric_evaluate(&ghz, &of_cpu).value, 4, 0);
    assert_true(isnan(metric_evaluate(&queue, &of_task).value));
    assert_false(misses.is_available);
    assert_true(isnan(metric_evaluate(&misses, &of_task).value));
}

static void a_ratio_never_mixes_user_and_kernel_counts(void **state)
{
    (void)state;
    count("cycles");
    count("instructions:u");
    assert_false(bound("ipc").is_available);
}

#define screens_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

TEST_MAIN(cmocka_unit_test(formulas_follow_the_usual_rules),
          cmocka_unit_test(formulas_past_the_limits_are_refused),
          screens_test(the_events_of_a_ratio_share_a_group),
          screens_test(a_file_reads_the_same_however_it_was_saved),
          screens_test(a_users_metric_replaces_the_built_in_one),
          screens_test(a_mistake_gives_file_line_and_cause_and_adds_nothing),
          screens_test(a_metric_is_as_sure_as_its_worst_counter),
          screens_test(a_ratio_never_mixes_user_and_kernel_counts))
