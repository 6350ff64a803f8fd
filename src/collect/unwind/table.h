/* What one file says about the frames of its code. Each part is read when it is first needed. */
#pragma once

#include "collect/dso/dso.h"
#include "collect/dso/go_table.h"
#include "collect/unwind/rule.h"

/* `is_return`: the offset is a return address, so the frame is that of the call before it. */
struct rule table_rule(struct dso *dso, uint64_t offset, bool is_return, bool may_wait);

/* Whether this is where the C library's call to main(), or to a thread's function, returns. */
bool table_is_start(struct dso *dso, uint64_t offset);

/* False unless the file is at hand, and is for this architecture. */
bool table_read(struct dso *dso, uint64_t offset, void *bytes, size_t size);

static inline bool table_code(struct dso *dso, uint64_t offset, struct code *code)
{
    return table_read(dso, offset - CODE_REACH, code->bytes, sizeof code->bytes);
}

/* What the instructions at an address tell where no table does. Often RULE_BARE. */
struct rule rule_of_code(const struct code *code, bool is_return);

/* RULE_BARE if the address is not in Go code. */
struct rule go_rule(const struct go_table *table, uint64_t address);
