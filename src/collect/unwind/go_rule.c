/* Rules for Go code, from the table of stack depths that its runtime unwinds with. */
#include "collect/unwind/table.h"

#include <string.h>

enum {
    FLAG_OUTERMOST = 1,
    FLAG_WRITES_SP = 2,
};

#define FRAME_SIZE_LIMIT (1 << 30)

/* The table is pairs of steps: a zigzag one of the depth, from -1, and one of the address. */
static int64_t depth_at(const struct go_table *table, const struct go_function *function,
                        uint64_t address)
{
    struct byte_reader rest = function->pcsp;
    uint64_t end = function->entry;
    int64_t depth = -1;

    for (uint32_t change; (change = (uint32_t)reader_varint(&rest));) {
        uint32_t length = (uint32_t)reader_varint(&rest);

        depth += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
        end += (uint64_t)length * table->quantum;
        if (address < end)
            return depth;
    }
    return -1;
}

static bool is_named(const struct go_function *function, const char *name)
{
    return strnlen(function->name, function->name_size) == strlen(name) &&
           !memcmp(function->name, name, strlen(name));
}

struct rule go_rule(const struct go_table *table, uint64_t address)
{
    struct go_function function;

    if (!go_table_find(table, address, &function))
        return (struct rule){.kind = RULE_BARE};

    int64_t depth = depth_at(table, &function, address);

    if (depth < 0 || depth > FRAME_SIZE_LIMIT)
        return (struct rule){.kind = RULE_BARE};
    /* The last two start afresh on the scheduler's stack, and never return. */
    if (function.flags & FLAG_OUTERMOST || is_named(&function, "runtime.goexit") ||
        is_named(&function, "runtime.mcall") || is_named(&function, "runtime.morestack"))
        return (struct rule){.kind = RULE_OUTERMOST};
    if (function.flags & FLAG_WRITES_SP)
        return (struct rule){.kind = RULE_SWITCH, .is_framed = depth > 0};

    struct rule rule = rule_of_leaf((int32_t)depth);

    if (depth) {
        /* On arm64 the record straddles the stack pointer. */
        if (HAS_LINK_REGISTER)
            rule.return_offset = -rule.cfa_offset;
        rule_add_save(&rule, REGISTER_FP, rule.return_offset - WORD_SIZE);
        rule.is_framed = true;
    }
    rule.interrupts = is_named(&function, "runtime.asyncPreempt");
    return rule;
}
