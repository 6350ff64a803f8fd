/* Whole stacks from cycle samples on arm64, without frame pointers. */
/* guest: --cpus 1 */
#include "support/callers.h"
#include "support/test.h"

static void check_shape(const char *command, const char *leaf, const char *path)
{
    const char *folded = folded_run("-e cycles", command);

    check_under(folded, leaf, path, 98);
    check_whole(folded, 95);
}

static void leaves_and_library_frames_keep_their_callers(void **state)
{
    (void)state;
    check_shape("shapes hot 1", ";hot", ";main;outer;middle;hot");
    check_shape("shapes sort 1", ";compare", ";main;outer;middle;sort;");
    check_shape("shapes library 1", ";call_library", ";main;outer;middle;call_library");
    check_shape("shapes time 1", ";ask_time", ";main;outer;middle;ask_time");
}

static void signal_frames_are_crossed(void **state)
{
    (void)state;
    check_shape("shapes signal 1", ";await_signal", ";main;outer;middle;on_signal;await_signal");
}

static void leaf_without_tables_is_left_by_the_link_register(void **state)
{
    (void)state;
    check_shape("shapes assembly 1", ";assembly", ";main;outer;middle;assembly;");
}

TEST_MAIN(cmocka_unit_test(leaves_and_library_frames_keep_their_callers),
          cmocka_unit_test(signal_frames_are_crossed),
          cmocka_unit_test(leaf_without_tables_is_left_by_the_link_register))
