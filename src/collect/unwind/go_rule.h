/* Rules for Go code, from the table of stack depths that its runtime unwinds with. */
#pragma once

#include "collect/dso/go_table.h"
#include "collect/unwind/rule.h"

/* RULE_BARE if the address is not in Go code. */
struct rule go_rule(const struct go_table *table, uint64_t address);
