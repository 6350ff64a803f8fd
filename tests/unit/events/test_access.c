/* What is added to an event for this machine. */
#include "collect/events/access.h"
#include "support/fake_events.h"
#include "support/shell.h"
#include "support/test.h"

static bool excludes_guest(const char *name)
{
    struct access access;
    struct event_list list;
    struct error error;

    assert_int_equal(access_probe(&access, 0), 0);
    require(events_parse(&list, name, &error) == 0, "%s", error.text);

    const struct event *event = list.groups.items[0].events.items;
    bool excludes = access_attr(&access, event, event->parts.items).exclude_guest;

    event_list_fini(&list);
    return excludes;
}

static void guests_are_left_out_only_where_kvm_lends_them_the_pmu(void **state)
{
    (void)state;
    need_perf();
    fake_sysfs_begin("0-1");
    fake_sysfs_core_pmu("cpu", PERF_TYPE_RAW, NULL);
    fake_sysfs_put("N", "module/kvm_amd/parameters/enable_mediated_pmu");
    assert_false(excludes_guest("cycles"));
    fake_sysfs_put("Y", "module/kvm_amd/parameters/enable_mediated_pmu");
    assert_true(excludes_guest("cycles"));
    assert_false(excludes_guest("cycles:G"));
    assert_false(excludes_guest("cpu-clock"));
    fake_sysfs_end();
}

TEST_MAIN(cmocka_unit_test(guests_are_left_out_only_where_kvm_lends_them_the_pmu))
