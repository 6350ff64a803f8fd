/* Arithmetic over named values: numbers, names, + - * /, brackets, min(a, b) and max(a, b). */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

#define FORMULA_NAME_LIMIT 16
#define FORMULA_STEP_LIMIT 128
#define FORMULA_DEPTH_LIMIT 32

struct formula_step {
    char operation;
    uint8_t name;
    double number;
};

struct formula {
    VEC(char *) names;              /* each once, whatever its letter case */
    VEC(struct formula_step) steps; /* in postfix order */
};

/*
 * A name may hold '-', ':' and '.', so a minus after one needs a space. Any other name goes in
 * double quotes. 0, or -1 with an empty formula.
 */
int formula_parse(struct formula *formula, const char *text, struct error *error);
void formula_fini(struct formula *formula);

/* `values` are in the order of the names. NAN if one is NAN, or the result is not finite. */
double formula_evaluate(const struct formula *formula, const double *values);
