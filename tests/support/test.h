/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include <stdlib.h>

extern size_t skipped_tests;

/* Tells CTest that nothing was tested. */
#define STATUS_ALL_SKIPPED 77

/* Skips the running test, and says why. */
#define skip_because(...)             \
    do {                              \
        print_message(__VA_ARGS__);   \
        print_message(": skipped\n"); \
        skipped_tests++;              \
        skip();                       \
        abort();                      \
    } while (0)

/* Fails with a message. Unlike cmocka's assertions, analysers can see that it does not return. */
#define require(condition, ...)           \
    do {                                  \
        if (!(condition)) {               \
            fprintf(stderr, __VA_ARGS__); \
            fputc('\n', stderr);          \
            fail();                       \
            abort();                      \
        }                                 \
    } while (0)

#define assert_near(value, expected, tolerance) \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, 1, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, 0, __FILE__, __LINE__)

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line);
void check_contains(const char *text, const char *part, int wanted, const char *file, int line);

/* Runs the tests, or only those that match the program's first argument, such as "names_*". */
#define TEST_MAIN(...)                                                                 \
    int main(int argc, char **argv)                                                    \
    {                                                                                  \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                               \
                                                                                       \
        if (argc > 1)                                                                  \
            cmocka_set_test_filter(argv[1]);                                           \
        if (cmocka_run_group_tests(tests, NULL, NULL) != 0)                            \
            return 1;                                                                  \
        return skipped_tests == sizeof tests / sizeof *tests ? STATUS_ALL_SKIPPED : 0; \
    }
