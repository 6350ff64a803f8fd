/* The guest offers what the other guest tests rely on. */
/* guest: --icount --cpus 1 */
#include "support/shell.h"
#include "support/test.h"

static void runs_the_arm64_build_and_its_workloads(void **state)
{
    (void)state;
    assert_string_equal(shell_ok("uname -m"), "aarch64\n");
    assert_contains(shell_ok("pmutop --version"), "pmutop ");
    assert_contains(shell_ok("command -v split"), scratch_dir());
    shell_ok("test -f \"$SOURCE/CMakeLists.txt\"");
}

static void can_drop_privileges(void **state)
{
    (void)state;
    assert_string_equal(shell_ok(AS_NOBODY "id -un"), "nobody\n");
}

TEST_MAIN(cmocka_unit_test(runs_the_arm64_build_and_its_workloads),
          cmocka_unit_test(can_drop_privileges))
