/* The values of -e and -j, on a faked hybrid machine. */
#include "fuzz/fuzz.h"

#include "base/hash.h"
#include "collect/events/events.h"
#include "support/fake_events.h"

#include <assert.h>

static void fake_machine_once(void)
{
    static bool is_made;

    if (is_made)
        return;
    is_made = true;
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    fake_sysfs_begin("0-11");
    fake_sysfs_core_pmu("cpu_core", 4, "0-3");
    fake_sysfs_core_pmu("cpu_atom", 10, "4-7");
    fake_sysfs_put("event=0xcd,ldlat=3", FAKE_PMUS "cpu_core/events/mem-loads");
    fake_sysfs_put("316", "kernel/tracing/events/sched/sched_switch/id");
}

static void check_and_free(struct event_list *list)
{
    vec_each (group, &list->groups) {
        assert(group->events.count > 0);
        vec_each (event, &group->events)
            assert(*event->name && event->parts.count > 0);
    }
    event_list_fini(list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = must(strndup((const char *)data, size));
    struct event_list list;
    struct error error;
    uint64_t branch_type;

    fake_machine_once();

    /* The two differ only in the search for a near name, which is slow. */
    if (hash_text(text) % 32 == 0) {
        events_parse(&list, text, &error);
        check_and_free(&list);
    }
    events_parse_known(&list, text);
    check_and_free(&list);
    branch_filter_parse(&branch_type, text, &error);
    free(text);
    return 0;
}
