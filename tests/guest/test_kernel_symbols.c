/* Kernel names under settings that hide them, and in modules that come and go. */
/* guest: --cpus 1 */
#include "support/built.h"
#include "support/test.h"

#include <string.h>

#define COPY "dd if=/dev/urandom of=/dev/null bs=1M count=20"

static void hidden_addresses_give_one_row_and_name_the_setting(void **state)
{
    (void)state;
    assert_share(profile_of(COPY), "vfs_read_[k]", 50);

    struct output output = shell("echo 2 > /proc/sys/kernel/kptr_restrict;"
                                 "pmutop --format folded -- " COPY);

    shell_ok("echo 0 > /proc/sys/kernel/kptr_restrict");
    assert_int_equal(output.status, 0);
    assert_share(output.out, "[kernel]_[k]", 50);
    assert_lacks(output.out, "vfs_read");
    assert_contains(output.err, "kernel.kptr_restrict is 2");
}

static void a_module_loaded_late_has_its_own_names(void **state)
{
    size_t found = 0;
    size_t index;
    json_t *interval;

    (void)state;
    write_source("work", COPY "; insmod /usr/lib/modules/dummy.ko; rmmod dummy\n"
                              "insmod /usr/lib/modules/brd.ko rd_nr=1 rd_size=8192\n"
                              "for i in $(seq 40); do\n"
                              "    dd if=/dev/zero of=/dev/ram0 bs=1M count=8 oflag=direct\n"
                              "done; rmmod brd\n");

    json_t *intervals = json_lines(shell_ok("pmutop -d 0.3 --format json -- sh work"));

    json_array_foreach (intervals, index, interval) {
        size_t at;
        json_t *function;

        json_array_foreach (json_object_get(interval, "functions"), at, function) {
            const char *name = json_string_value(json_object_get(function, "name"));
            const char *file = json_string_value(json_object_get(function, "dso"));

            if (!strcmp(name, "brd_submit_bio")) {
                assert_string_equal(file, "[brd]");
                found++;
            }
            if (!strcmp(name, "submit_bio"))
                assert_string_equal(file, "[kernel]");
        }
    }
    assert_true(found > 0);
}

TEST_MAIN(cmocka_unit_test(hidden_addresses_give_one_row_and_name_the_setting),
          cmocka_unit_test(a_module_loaded_late_has_its_own_names))
