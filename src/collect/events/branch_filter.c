/* The value of -j. */
#include "collect/events/events.h"

#include <stdio.h>
#include <strings.h>

#define FLAGS                                                                                  \
    (PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES | \
     PERF_SAMPLE_BRANCH_TYPE_SAVE)

static const struct {
    const char *name;
    uint64_t bit;
} filters[] = {
    {"any", PERF_SAMPLE_BRANCH_ANY},
    {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
    {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
    {"call", PERF_SAMPLE_BRANCH_CALL},
    {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
    {"cond", PERF_SAMPLE_BRANCH_COND},
    {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
    {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
    {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
    {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
    {"u", PERF_SAMPLE_BRANCH_USER},
    {"k", PERF_SAMPLE_BRANCH_KERNEL},
    {"hv", PERF_SAMPLE_BRANCH_HV},
    {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
    {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
    {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
};

static uint64_t bit_of(const char *name, size_t length)
{
    for (size_t i = 0; i < LENGTH(filters); i++)
        if (strlen(filters[i].name) == length && strncasecmp(filters[i].name, name, length) == 0)
            return filters[i].bit;
    return 0;
}

static int refuse(const char *name, size_t length, struct error *error)
{
    error_usage(error, "unknown branch filter '%.*s'; there are:", length < 64 ? (int)length : 64,
                name);
    for (size_t i = 0; i < LENGTH(filters); i++) {
        size_t used = strlen(error->text);

        snprintf(error->text + used, sizeof error->text - used, " %s", filters[i].name);
    }
    return -1;
}

int branch_filter_parse(uint64_t *type, const char *text, struct error *error)
{
    *type = 0;
    do {
        size_t length = strcspn(text, ",");
        uint64_t bit = bit_of(text, length);

        if (!bit)
            return refuse(text, length, error);
        *type |= bit;
        text += length;
    } while (*text++);
    if (!(*type & ~(uint64_t)FLAGS))
        *type |= PERF_SAMPLE_BRANCH_ANY;
    return 0;
}
