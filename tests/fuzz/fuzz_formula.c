/* A formula that parses must evaluate, and never to an infinity. */
#include "fuzz/fuzz.h"

#include "model/query/formula.h"

#include <assert.h>
#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const double values[FORMULA_NAME_LIMIT] = {1, 0, 1e300, -3, NAN};
    char *text = must(strndup((const char *)data, size));
    struct formula formula;
    struct error error;

    if (formula_parse(&formula, text, &error) == 0)
        assert(!isinf(formula_evaluate(&formula, values)));
    formula_fini(&formula);
    free(text);
    return 0;
}
