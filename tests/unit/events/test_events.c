/* perf's event syntax, on faked machines. */
/* guest: --cpus 1 */
#include "collect/events/events.h"
#include "collect/events/native.h"
#include "collect/events/perf_tables.h"
#include "support/fake_events.h"
#include "support/test.h"

#include <linux/hw_breakpoint.h>
#include <stdio.h>

static struct event_list list;
static struct error error;

static int plain_machine(void **state)
{
    (void)state;
    fake_sysfs_begin("0-11");
    fake_sysfs_core_pmu("cpu", 4, NULL);
    fake_sysfs_put("event=0xcd,umask=0x1,ldlat=3", FAKE_PMUS "cpu/events/mem-loads");
    fake_sysfs_put("event=0x3c", FAKE_PMUS "cpu/events/half-slots");
    fake_sysfs_put("2", FAKE_PMUS "cpu/events/half-slots.scale");
    fake_sysfs_put("9", FAKE_PMUS "msr/type");
    fake_sysfs_put("config:0-63", FAKE_PMUS "msr/format/event");
    fake_sysfs_put("event=0x04", FAKE_PMUS "msr/events/smi");
    fake_sysfs_put("12", FAKE_PMUS "power/type");
    fake_sysfs_put("0", FAKE_PMUS "power/cpumask");
    fake_sysfs_put("316", "kernel/tracing/events/sched/sched_switch/id");
    fake_sysfs_put("318", "kernel/tracing/events/sched/sched_wakeup/id");
    fake_sysfs_put("0", "kernel/tracing/events/sched/enable");
    return 0;
}

static int hybrid_machine(void **state)
{
    (void)state;
    fake_sysfs_begin("0-11");
    fake_sysfs_core_pmu("cpu_core", 4, "0-3");
    fake_sysfs_core_pmu("cpu_atom", 10, "4-11");
    fake_sysfs_put("event=0x00,umask=0x4", FAKE_PMUS "cpu_core/events/slots");
    return 0;
}

static int empty_machine(void **state)
{
    (void)state;
    fake_sysfs_begin("0-11");
    return 0;
}

static int forget(void **state)
{
    (void)state;
    event_list_fini(&list);
    native_unload();
    return 0;
}

static const struct event *parse(const char *text)
{
    event_list_fini(&list);
    require(events_parse(&list, text, &error) == 0, "%s: %s", text, error.text);
    return list.groups.items[0].events.items;
}

static const struct perf_event_attr *attr_of(const char *text)
{
    return &parse(text)->parts.items[0].attr;
}

static const char *refusal_of(const char *text)
{
    event_list_fini(&list);
    require(events_parse(&list, text, &error) == -1, "%s was accepted", text);
    assert_int_equal(list.groups.count, 0);
    return error.text;
}

/* The list's names, with a bar after each group. */
static const char *shape(void)
{
    static char text[512];
    FILE *out = must(fmemopen(text, sizeof text, "w"));

    *text = '\0';
    vec_each (group, &list.groups)
        vec_each (event, &group->events)
            fprintf(out, "%s%c", event->name, event == vec_last(&group->events) ? '|' : ' ');
    fclose(out);
    return text;
}

static void names_encode_as_in_perf(void **state)
{
    static const struct {
        const char *text;
        uint32_t type;
        uint64_t config;
        uint64_t config1;
    } cases[] = {
        {"cycles", PERF_TYPE_HARDWARE, 0, 0},
        {"Branch-Instructions", PERF_TYPE_HARDWARE, 4, 0},
        {"branch-misses", PERF_TYPE_HARDWARE, 5, 0},
        {"cs", PERF_TYPE_SOFTWARE, 3, 0},
        {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000, 0},
        {"LLC-stores", PERF_TYPE_HW_CACHE, 0x102, 0},
        {"dtlb-prefetch-miss", PERF_TYPE_HW_CACHE, 0x10203, 0},
        {"branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005, 0},
        {"L1-dcache-misses-store", PERF_TYPE_HW_CACHE, 0x10100, 0},
        {"cycles:", PERF_TYPE_HARDWARE, 0, 0},
        {"cycles/call-graph=fp,percore,period=0/b", PERF_TYPE_HARDWARE, 0, 0},
        {"cpu/event=mem-loads/", 4, 0x1cd, 3},
        {"r1a8", PERF_TYPE_RAW, 0x1a8, 0},
        {"cpu/r0x1a8/", PERF_TYPE_RAW, 0x1a8, 0},
        {"cpu/event=0xa8,umask=1,inv/", 4, 0x8001a8, 0},
        {"cpu/event=0x1a0/", 4, 0x1000000a0, 0},
        {"cpu/config=77, config1=5/", 4, 77, 5},
        {"cpu/mem-loads,ldlat=30/", 4, 0x1cd, 30},
        {"mem-loads", 4, 0x1cd, 3},
        {"mem-loads/ldlat=64/", 4, 0x1cd, 64},
        {"msr/smi/", 9, 4, 0},
        {"smi", 9, 4, 0},
        {"sched:sched_switch", PERF_TYPE_TRACEPOINT, 316, 0},
        {"sched:sched_wakeup:k", PERF_TYPE_TRACEPOINT, 318, 0},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct perf_event_attr *attr = attr_of(cases[i].text);

        require(attr->type == cases[i].type && attr->config == cases[i].config &&
                    attr->config1 == cases[i].config1,
                "%s gave type %u, config %#llx, config1 %#llx", cases[i].text, attr->type,
                attr->config, attr->config1);
        assert_string_equal(list.groups.items[0].events.items[0].name, cases[i].text);
    }
    assert_true(parse("task-clock")->is_time);
    assert_false(parse("page-faults")->is_time);
    assert_true(parse("cpu/event=1/")->is_hardware);
    assert_false(parse("smi")->is_hardware);
    assert_false(event_can_be_sampled(parse("half-slots")));
}

static void groups_keep_their_members_and_pass_on_modifiers(void **state)
{
    (void)state;
    parse(" {cycles, cpu/event=1,umask=2/,instructions:k}:u , faults,cpu/event=3,name='mine'/");
    assert_string_equal(shape(), "cycles:u cpu/event=1,umask=2/u instructions:ku|faults|mine|");

    const struct event *members = list.groups.items[0].events.items;

    assert_true(members[1].parts.items[0].attr.exclude_kernel);
    assert_false(members[2].parts.items[0].attr.exclude_kernel);
    assert_false(members[2].parts.items[0].attr.exclude_user);
    members = parse("{cycles,instructions}:D");
    assert_true(members[0].parts.items[0].attr.pinned);
    assert_false(members[1].parts.items[0].attr.pinned);
    parse("ipc{cycles,instructions}:u,cycles/name='a,b c'/");
    assert_string_equal(shape(), "cycles:u instructions:u|a,b c|");
    parse("sched:*,{cs,sched:sched_w*}");
    assert_string_equal(shape(), "sched:sched_switch|sched:sched_wakeup|cs sched:sched_wakeup|");
}

static void modifiers_and_terms_set_their_fields(void **state)
{
    const struct perf_event_attr *attr = attr_of("cycles:kppH");

    (void)state;
    assert_true(attr->exclude_user && attr->exclude_hv && attr->exclude_guest);
    assert_false(attr->exclude_kernel || attr->exclude_host);
    assert_int_equal(attr->precise_ip, 2);
    assert_true(parse("cycles:ukh")->has_levels);
    assert_false(parse("cycles:p")->has_levels);
    assert_true(parse("cycles:P")->wants_most_precise);
    attr = attr_of("cycles/period=5000/u");
    assert_true(attr->sample_period == 5000 && !attr->freq && attr->exclude_kernel);
    attr = attr_of("cpu-clock/freq=99/");
    assert_true(attr->sample_freq == 99 && attr->freq);
    attr = attr_of("mem:0x1000/8:w:u,cs");
    assert_true(attr->type == PERF_TYPE_BREAKPOINT && attr->bp_addr == 0x1000 &&
                attr->bp_len == 8 && attr->bp_type == HW_BREAKPOINT_W && attr->exclude_kernel);
    assert_int_equal(list.groups.count, 2);
}

static void perfs_tables_name_what_libpfm4_lacks(void **state)
{
    static char listing[] = "  slots OR cpu/slots/          [Kernel PMU event]\n"
                            "\ncache:\n"
                            "  made_up.old\n"
                            "       [Counts a/b=c/ and\n"
                            "        more]\n"
                            "        cpu/event=0x24,period=0x30d43,umask=0x3f/ \n"
                            "  made_up.new\n"
                            "        default_core/event=0xcd,ldlat=0x8,period=2003/\n"
                            "  made_up.uncore\n"
                            "        power/event=0x2/\n";
    FILE *file = must(fmemopen(listing, strlen(listing), "r"));

    (void)state;
    perf_tables_read(file);
    fclose(file);
    assert_int_equal(attr_of("MADE_UP.OLD:u")->config, 0x3f24);
    assert_int_equal(attr_of("made_up.old")->sample_period, 0);
    assert_int_equal(attr_of("cpu/made_up.old,inv/")->config, 0x803f24);
    assert_int_equal(attr_of("made_up.new")->config1, 8);
    assert_true(parse("made_up.new")->is_hardware);
    assert_contains(refusal_of("made_up.uncore"), "unknown event");
    assert_contains(refusal_of("made_up.odl"), "did you mean 'made_up.old'?");
}

static void mistakes_name_the_value_and_the_fix(void **state)
{
    static const char *const cases[][2] = {
        {"cylces", "'cylces'; did you mean 'cycles'?"},
        {"cs,instrutions:u", "did you mean 'instructions'?"},
        {"L1-dcache-load-mises", "did you mean 'L1-dcache-load-misses'?"},
        {"llc_miss", "did you mean 'llc_misses'?"},
        {"sched_switch", "did you mean 'sched:sched_switch'?"},
        {"mrs/smi/", "did you mean 'msr/smi/'?"},
        {"qqqqqqqq", "'pmutop list'"},
        {"iTLB-stores", "unknown event"},
        {"cycles:x", "'x' are not modifiers"},
        {"{cycles}:x", "'x' are not modifiers"},
        {"cycles:pppp", "more precision"},
        {"cpu/evnt=1/", "'evnt' in cpu; the terms are: name period freq config event inv"},
        {"cpu/umask=256/", "'umask=256' does not fit in its 8 bits"},
        {"cpu/event=ten/", "needs a number"},
        {"cycles/period/", "needs a number"},
        {"cycles/branch_type=any/", "with -j"},
        {"L2-loads", "did you mean 'LLC-loads'?"},
        {"cpu/event=1", "closing slash"},
        {"{cycles,cs", "closing brace"},
        {"{cycles,{cs}}", "not modifiers"},
        {"cycles,,cs", "expected an event"},
        {"{}", "expected an event"},
        {"", "expected an event"},
        {"mem:here", "mem:ADDRESS"},
        {"power/energy-pkg/", "whole socket"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_contains(refusal_of(cases[i][0]), cases[i][1]);
        assert_true(error.is_usage);
    }
}

static void lists_past_the_limits_are_refused(void **state)
{
    char text[EVENTS_TEXT_LIMIT + 2] = "cs";

    (void)state;
    for (size_t i = 1; i < EVENTS_LIMIT; i++)
        memcpy(text + 3 * i - 1, ",cs", 4);
    parse(text);
    memcpy(text + strlen(text), ",cs", 4);
    assert_contains(refusal_of(text), "at most 128 events");
    memset(text, 'a', sizeof text - 1);
    assert_contains(refusal_of(text), "at most 4096 bytes");
}

static void a_screen_leaves_out_what_is_unknown(void **state)
{
    (void)state;
    events_parse_known(&list, "{INSTRUCTIONS,nonesuch,l1d_misses},{nothing},other,page-faults");
    assert_string_equal(shape(), "instructions l1d_misses|page-faults|");
}

static void without_a_pmu_the_kernel_is_left_to_refuse(void **state)
{
    (void)state;
    assert_int_equal(parse("cycles")->parts.items[0].core, CORE_ANY);
    assert_int_equal(attr_of("dtlb_misses")->config, 0x10003);
    assert_contains(refusal_of("fp_ops"), "no PMU");
    assert_contains(refusal_of("sched:sched_switch"), "mount -t tracefs");
}

static void hybrid_events_have_a_part_for_each_pmu(void **state)
{
    const struct event *event = parse("instructions");

    (void)state;
    assert_string_equal(list.cores.pmus.items[1].name, "cpu_atom");
    assert_true(pmu_has_cpu(&list.cores.pmus.items[1], 11));
    assert_false(pmu_has_cpu(&list.cores.pmus.items[1], 3));
    assert_int_equal(event->parts.count, 2);
    assert_int_equal(event->parts.items[0].attr.config, 0x400000001);
    assert_int_equal(event->parts.items[1].attr.config, 0xa00000001);
    assert_true(event_can_be_sampled(event));
    assert_int_equal(parse("r3c")->parts.items[1].attr.type, 10);
    assert_int_equal(parse("slots")->parts.count, 1);
    event = parse("cpu_atom/cycles/");
    assert_int_equal(event->parts.count, 1);
    assert_int_equal(event->parts.items[0].core, 1);
    assert_int_equal(event->parts.items[0].attr.type, PERF_TYPE_HARDWARE);
    assert_int_equal(event->parts.items[0].attr.config, 0xa00000000);
}

static void branch_filters_default_to_any(void **state)
{
    uint64_t type;

    (void)state;
    assert_int_equal(branch_filter_parse(&type, "any_call,U", &error), 0);
    assert_int_equal(type, PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_USER);
    assert_int_equal(branch_filter_parse(&type, "k", &error), 0);
    assert_int_equal(type, PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL);
    assert_int_equal(branch_filter_parse(&type, "any,calls", &error), -1);
    assert_contains(error.text, "'calls'; there are: any any_call");
}

#define on(machine, test) cmocka_unit_test_setup_teardown(test, machine, forget)

TEST_MAIN(on(plain_machine, names_encode_as_in_perf),
          on(plain_machine, groups_keep_their_members_and_pass_on_modifiers),
          on(plain_machine, modifiers_and_terms_set_their_fields),
          on(plain_machine, perfs_tables_name_what_libpfm4_lacks),
          on(plain_machine, mistakes_name_the_value_and_the_fix),
          on(plain_machine, lists_past_the_limits_are_refused),
          on(hybrid_machine, a_screen_leaves_out_what_is_unknown),
          on(empty_machine, without_a_pmu_the_kernel_is_left_to_refuse),
          on(hybrid_machine, hybrid_events_have_a_part_for_each_pmu),
          cmocka_unit_test(branch_filters_default_to_any))
