/* The rule for an address in a process, looked up once and then kept. Memory is bounded. */
#pragma once

#include "base/numbering.h"
#include "collect/dso/maps.h"
#include "collect/unwind/rule.h"

struct known_rules {
    struct numbering places;
    VEC(uint16_t) rules; /* by place: an index into `distinct` */
};

/* A zeroed one is empty. */
struct rules {
    struct known_rules by_offset;  /* in files */
    struct known_rules by_address; /* in JIT code, which changes */
    struct numbering by_content;
    struct map starts;
    VEC(struct rule) distinct;
    unsigned jit_lookups;
};

void rules_fini(struct rules *rules);

/* `is_return`: `pc` is a return address, and `mapping` has the byte before. Valid for a call. */
const struct rule *rules_at(struct rules *rules, struct maps *maps, const struct mapping *mapping,
                            uint64_t pc, bool is_return);

/* Whether only the C library's start-up code lies beyond this return address. */
bool rules_is_start(struct rules *rules, const struct mapping *mapping, uint64_t pc);

/* The code around an address, from its file or from the living process. */
bool code_at(const struct maps *maps, const struct mapping *mapping, uint64_t pc,
             struct code *code);

bool code_follows_syscall(const struct maps *maps, const struct mapping *mapping, uint64_t pc);
