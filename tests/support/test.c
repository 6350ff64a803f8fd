#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

size_t skipped_tests;

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%s is %g, not within %g of %g\n", what, value, tolerance, expected);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, int wanted, const char *file, int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    fprintf(stderr, "%s \"%s\" in:\n%.8000s\n", wanted ? "no" : "unwanted", part,
            text ? text : "NULL");
    _fail(file, line);
}
