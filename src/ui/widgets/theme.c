#include "ui/widgets/theme.h"

#include <math.h>

struct style theme_heat(double fraction)
{
    static const uint8_t colors[] = {36, 35, 71, 106, 142, 178, 172, 208, 202, 203};
    size_t last = LENGTH(colors) - 1;

    return (struct style){.color = colors[lround(fmin(fmax(fraction, 0), 1) * (double)last)]};
}

struct style theme_function(const struct function *function)
{
    const struct style styles[FILE_KIND_COUNT] = {
        [FILE_KERNEL] = STYLE_KERNEL, [FILE_JIT] = {.color = 37},  [FILE_PYTHON] = {.color = 35},
        [FILE_MARK] = STYLE_FAINT,    [FILE_WAIT] = STYLE_WARNING, [FILE_IDLE_WAIT] = STYLE_FAINT,
    };

    return function->is_pending ? STYLE_FAINT : styles[function->kind];
}
