/* Presets and native names, under libpfm4's forced models. It has Arm's only on arm64. */
/* guest: --cpus 1 */
#include "collect/abi/sys.h"
#include "collect/events/core.h"
#include "collect/events/native.h"
#include "collect/events/presets.h"
#include "support/fake_events.h"
#include "support/test.h"

#include <errno.h>
#include <stdio.h>

/* False if this libpfm4 does not know the model. */
static bool force(const char *model)
{
    native_unload();
    setenv("LIBPFM_FORCE_PMU", model, 1);
    fake_sysfs_begin("0-11");
    fake_sysfs_core_pmu("cpu", 4, NULL);
    perf_sys = &perf_sys_kernel;
    return native_model(0) && strcmp(native_model(0), model) == 0;
}

static void list_fixed_metrics(void)
{
    static const char *const names[] = {"retiring",  "bad-spec",      "fe-bound",  "be-bound",
                                        "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"};

    fake_sysfs_put("event=0x00,umask=0x4", FAKE_PMUS "cpu/events/slots");
    for (size_t i = 0; i < LENGTH(names); i++) {
        char terms[32];

        snprintf(terms, sizeof terms, "event=0x00,umask=%#zx", 0x80 + i);
        fake_sysfs_put(terms, FAKE_PMUS "cpu/events/topdown-%s", names[i]);
    }
}

/* "+1*0x151 -4*0x10d", or the error. Generic events have a g before their config. */
static const char *sum_of(const char *name)
{
    static struct error error;
    struct event_list list;

    if (events_parse(&list, name, &error))
        return error.text;

    FILE *out = must(fmemopen(error.text, sizeof error.text, "w"));

    vec_each (part, &list.groups.items[0].events.items[0].parts)
        fprintf(out, "%s%+g*%s%#llx", ftell(out) ? " " : "", part->weight,
                part->attr.type == 4 ? "" : "g", part->attr.config);
    fclose(out);
    event_list_fini(&list);
    return error.text;
}

static void check_row(const struct preset_row *row, const char *model)
{
    struct event event = {0};
    struct pmu_list cores;

    pmus_find_cores(&cores);
    require(preset_row_encode(&event, &cores, 0, row), "%s cannot encode %s = %s", model, row->name,
            row->value);
    assert_true(event.parts.count > 0);
    vec_free(&event.parts);
    vec_free(&cores.pmus);
}

static bool is_described(const struct preset_table *table, const char *name)
{
    vec_each (row, &table->rows)
        if (!row->models && strcmp(row->name, name) == 0)
            return true;
    return false;
}

static void every_row_encodes_on_each_of_its_models(void **state)
{
    const struct preset_table table = *preset_table();
    const char *previous = "";
    size_t encoded = 0;

    (void)state;
    vec_each (first, &table.rows) {
        if (!first->models || strcmp(first->models, previous) == 0)
            continue;
        previous = first->models;

        char *models = xstrdup(first->models);

        for (char *rest = models, *model; (model = strsep(&rest, " "));) {
            if (!force(model) && strcmp(model, "*") != 0)
                continue;
            list_fixed_metrics();
            vec_each (row, &table.rows) {
                if (row->models && strcmp(row->models, first->models) == 0) {
                    check_row(row, model);
                    assert_true(is_described(&table, row->name));
                    encoded++;
                }
            }
        }
        free(models);
    }
    print_message("%zu rows encoded\n", encoded);
    assert_true(encoded > 30);
}

/* The codes are those of the makers' manuals. */
static void sums_have_the_documented_codes(void **state)
{
    static const char *const cases[][3] = {
        {"skl", "l1d_misses", "+1*0x151"},
        {"skl", "dtlb_misses", "+1*0xe08 +1*0xe49"},
        {"skl", "fp_ops", "+1*0x3c7 +2*0x4c7 +4*0x18c7 +8*0x20c7"},
        {"skx", "fp_ops", "+1*0x3c7 +2*0x4c7 +4*0x18c7 +8*0x60c7 +16*0x80c7"},
        {"skx", "slots_backend", "+4*g0 -1*0x19c -1*0x10e -4*0x10d"},
        {"skx", "l2_rqsts.miss", "+1*0x3f24"},
        {"skx", "skx::UOPS_ISSUED:ANY:c=1:i=1", "+1*0x180010e"},
        {"skx", "L2_RQSTS:MIS", "unknown event 'L2_RQSTS:MIS'; did you mean 'L2_RQSTS:MISS'?"},
        {"icx", "slots_bad_speculation",
         "+1*0x1a4 -1*0x2c2 -1*0x19c +1*0x100d -1*0x2a4 -5*0x104010d"},
        {"spr", "llc_misses", "+1*0x412e"},
        {"spr", "dtlb_misses", "+1*0xe12 +1*0xe13"},
        {"spr", "branch_mispredicts", "+1*g0x5"},
        {"amd64_fam17h_zen2", "l2_misses", "+1*0x964"},
        {"amd64_fam19h_zen3", "dtlb_misses", "+1*0xf045"},
        {"amd64_fam19h_zen4", "slots_backend", "+1*0x100001ea0"},
        {"amd64_fam19h_zen4", "slots_bad_speculation", "+1*0x7aa -1*0xc1"},
        {"amd64_fam1ah_zen5", "slots_total", "+8*g0"},
        {"amd64_fam1ah_zen5", "llc_misses", "+1*0xdc44"},
        {"gnr", "slots_retiring", "+1*0x2c2"},
        {"adl_grt", "slots_backend", "+1*0x74"},
        {"hsw", "l1d_misses", "+1*g0x10000"},
        {"arm_n1", "llc_misses", "+1*0x37"},
        {"arm_n1", "l2_misses", "+1*0x17"},
        {"arm_n2", "slots_frontend", "+5*g0 -1*0x3d -1*0x3b -5*0x10"},
        {"arm_n2", "slots_retiring", "+1*0x3a"},
    };
    size_t checked = 0;

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        if (force(cases[i][0])) {
            assert_string_equal(sum_of(cases[i][1]), cases[i][2]);
            checked++;
        }
    }
    assert_true(checked >= 2);
}

/* As the kernel names it, to a libpfm4 that does not know it. */
static void use_drivers_model(const char *model)
{
    force("nonesuch");
    fake_sysfs_put(model, FAKE_PMUS "cpu/caps/pmu_name");
}

static void rows_by_number_equal_those_by_name(void **state)
{
    (void)state;
    vec_each (row, &preset_table()->rows) {
        if (row->models)
            continue;
        if (!force("spr"))
            skip_because("libpfm4 does not know Sapphire Rapids");

        char *by_name = xstrdup(sum_of(row->name));

        use_drivers_model("sapphire_rapids");
        assert_string_equal(sum_of(row->name), by_name);
        free(by_name);
    }
}

static void each_kind_of_core_gets_its_own_row(void **state)
{
    (void)state;
    force("nonesuch");
    fake_sysfs_begin("0-11");
    fake_sysfs_core_pmu("cpu_core", 4, "0-3");
    fake_sysfs_core_pmu("cpu_atom", 8, "4-11");
    assert_contains(sum_of("slots_backend"), "no events on this CPU");
    fake_sysfs_put("alderlake_hybrid", FAKE_PMUS "cpu_core/caps/pmu_name");
    fake_sysfs_put("alderlake_hybrid", FAKE_PMUS "cpu_atom/caps/pmu_name");

    char *text = preset_explain("slots_backend");

    assert_contains(text, "= r2a4 on cpu_core");
    assert_contains(text, "= r74 on cpu_atom");
    free(text);
}

/* A made-up count. Config 0 is the generic cycles. */
struct count {
    uint64_t config;
    double value;
};

static double value_of(const char *preset, const struct count *counts)
{
    struct event_list list;
    struct error error;
    double sum = 0;
    double product = 0;

    require(events_parse(&list, preset, &error) == 0, "%s", error.text);
    vec_each (part, &list.groups.items[0].events.items[0].parts) {
        const struct count *count = counts;

        while (count->value && count->config != part->attr.config)
            count++;
        require(count->value, "%s counts %#llx", preset, part->attr.config);
        if (part->joins == PART_ADDS) {
            sum += product;
            product = part->weight;
        }
        product *= part->joins == PART_DIVIDES ? 1 / count->value : count->value;
    }
    event_list_fini(&list);
    return sum + product;
}

/* The shares were worked out from the vendors' own expressions. */
static void topdown_gives_the_vendors_shares(void **state)
{
    static const char *const presets[] = {"slots_retiring", "slots_bad_speculation",
                                          "slots_frontend", "slots_backend"};
    /* clang-format off */
    static const struct {
        const char *model;
        double percent[LENGTH(presets)];
        struct count counts[7];
    } cases[] = {
        {"skx", {40, 10, 20, 30}, {{0, 1000}, {0x2c2, 1600}, {0x10e, 1800}, {0x10d, 50}, {0x19c, 800}}},
        {"icx", {40, 11, 18, 31}, {{0x1a4, 5000}, {0x2c2, 2000}, {0x19c, 1000}, {0x2a4, 1500},
                                   {0x100d, 100}, {0x104010d, 10}}},
        {"spr", {40, 12, 18, 30}, {{0x1a4, 6000}, {0x2c2, 2400}, {0x19c, 1200}, {0x2a4, 1800},
                                   {0x10ad, 120}}},
        {"gracemont", {40, 10, 20, 30}, {{0, 1000}, {0xc2, 2000}, {0x71, 1000}, {0x74, 1500}}},
        {"amd64_fam19h_zen4", {40, 10, 20, 25}, {{0, 1000}, {0xc1, 2400}, {0x7aa, 3000},
                                                 {0x1000001a0, 1200}, {0x100001ea0, 1500}}},
        {"arm_n2", {40, 14, 19, 27}, {{0, 1000}, {0x3a, 2000}, {0x3b, 2500}, {0x3d, 1500}, {0x10, 10}}},
        {"arm_v1", {40, 14, 16, 30}, {{0, 1000}, {0x3a, 3200}, {0x3b, 4000}, {0x3d, 2400}, {0x10, 10}}},
        {"arm_v2", {40, 14, 19, 27}, {{0, 1000}, {0x3a, 3200}, {0x3b, 4000}, {0x3d, 2400}, {0x10, 10}}},
    };
    /* clang-format on */
    size_t checked = 0;

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        if (strcmp(cases[i].model, "gracemont") == 0)
            use_drivers_model(cases[i].model);
        else if (!force(cases[i].model))
            continue;

        double slots = value_of("slots_total", cases[i].counts);

        for (size_t j = 0; j < LENGTH(presets); j++)
            assert_near(100 * value_of(presets[j], cases[i].counts) / slots, cases[i].percent[j],
                        1e-9);
        checked++;
    }
    assert_true(checked >= 3);
}

static bool has_metrics;

/* With the metrics, one opens only under a leader. Without, the driver takes any code. */
static int open_metric(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                       unsigned long flags)
{
    (void)pid, (void)cpu, (void)flags;
    return has_metrics && attr->config >= 0x8000 && group_fd < 0 ? -EINVAL : 1000;
}

static void close_nothing(int fd)
{
    (void)fd;
}

static bool force_with_metrics(const char *model)
{
    static const struct perf_sys sys = {.open = open_metric, .close = close_nothing};

    if (!force(model))
        return false;
    list_fixed_metrics();
    perf_sys = &sys;
    return has_metrics = true;
}

static void fixed_metrics_get_the_vendors_corrections(void **state)
{
    static const struct count counts[] = {{0x8000, 2000},  {0x8100, 500}, {0x8200, 1000},
                                          {0x8300, 1500},  {0x8400, 300}, {0x8500, 400},
                                          {0x8600, 700},   {0x8700, 900}, {0x100d, 100},
                                          {0x104010d, 10}, {0x10ad, 120}, {0}};
    static const struct {
        const char *model;
        const char *preset;
        double slots;
    } cases[] = {
        {"icx", "slots_total", 5000},          {"icx", "slots_retiring", 2000},
        {"icx", "slots_frontend", 900},        {"icx", "slots_backend", 1550},
        {"icx", "slots_bad_speculation", 550}, {"spr", "slots_frontend", 880},
        {"spr", "slots_backend", 1500},        {"spr", "slots_bad_speculation", 620},
        {"spr", "slots_heavy_ops", 300},       {"spr", "slots_mispredicts", 400},
        {"spr", "slots_fetch_latency", 580},   {"spr", "slots_memory", 900},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        if (!force_with_metrics(cases[i].model))
            skip_because("libpfm4 does not know these Intel CPUs");
        assert_near(value_of(cases[i].preset, counts), cases[i].slots, 1e-9);
    }
    has_metrics = false;
    assert_string_equal(sum_of("slots_retiring"), "+1*0x2c2");
}

/* The sibling runs for 3/4 of the time, so the thread has 2,500 of the core's 4,000 slots. */
static void skylake_shares_its_slots_under_smt(void **state)
{
    static const struct count counts[] = {{0, 1000},   {0x23c, 10},  {0x13c, 40}, {0x10e, 1800},
                                          {0x10d, 50}, {0x19c, 400}, {0}};

    (void)state;
    if (!force("skx"))
        skip_because("libpfm4 does not know Skylake");
    fake_sysfs_put("1", FAKE_CPUS "smt/active");
    assert_near(value_of("slots_total", counts), 2500, 1e-9);
    assert_near(value_of("slots_backend", counts), 100, 1e-9);
    fake_sysfs_put("0", FAKE_CPUS "smt/active");
    assert_near(value_of("slots_total", counts), 4000, 1e-9);
    assert_near(value_of("slots_backend", counts), 1600, 1e-9);
}

static void an_arm_pmu_that_libpfm_does_not_know_gives_its_own_list(void **state)
{
    (void)state;
    force("nonesuch");
    fake_sysfs_begin("0-11");
    fake_sysfs_core_pmu("armv9_neoverse_v3", 4, "0-3");
    fake_sysfs_put("event=0x0017", FAKE_PMUS "armv9_neoverse_v3/events/l2d_cache_refill");
    assert_string_equal(sum_of("L2_MISSES"), "+1*0x17");
    assert_string_equal(sum_of("l1d_misses"), "+1*g0x10000");
    assert_contains(sum_of("l2_accesses"), "l2_accesses has no events on this CPU");
}

static void a_preset_is_on_every_kind_of_core_or_on_none(void **state)
{
    (void)state;
    force("nonesuch");
    fake_sysfs_begin("0-11");
    fake_sysfs_core_pmu("armv8_cortex_a76", 4, "0-3");
    fake_sysfs_core_pmu("armv8_cortex_a55", 9, "4-7");
    fake_sysfs_put("event=0x0017", FAKE_PMUS "armv8_cortex_a76/events/l2d_cache_refill");
    assert_contains(sum_of("l2_misses"), "no events on this CPU");
}

TEST_MAIN(cmocka_unit_test(every_row_encodes_on_each_of_its_models),
          cmocka_unit_test(sums_have_the_documented_codes),
          cmocka_unit_test(rows_by_number_equal_those_by_name),
          cmocka_unit_test(each_kind_of_core_gets_its_own_row),
          cmocka_unit_test(topdown_gives_the_vendors_shares),
          cmocka_unit_test(fixed_metrics_get_the_vendors_corrections),
          cmocka_unit_test(skylake_shares_its_slots_under_smt),
          cmocka_unit_test(an_arm_pmu_that_libpfm_does_not_know_gives_its_own_list),
          cmocka_unit_test(a_preset_is_on_every_kind_of_core_or_on_none))
