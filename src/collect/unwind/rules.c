#include "collect/unwind/rules.h"

#include "base/hash.h"
#include "collect/dso/system.h"
#include "collect/unwind/table.h"

/* Past these, rules are forgotten and looked up again. */
#define OFFSET_LIMIT 90000
#define DISTINCT_LIMIT 8000
#define JIT_ADDRESS_LIMIT 20000
#define JIT_LOOKUP_LIMIT 1000000 /* JIT code is replaced without notice */

/* A prologue is sought this far back, in growing pieces. */
#define METHOD_FIRST_BYTES (1 << 10)
#define METHOD_LIMIT_BYTES (64 << 10)

static void forget(struct known_rules *known)
{
    numbering_fini(&known->places);
    vec_free(&known->rules);
}

void rules_fini(struct rules *rules)
{
    forget(&rules->by_offset);
    forget(&rules->by_address);
    numbering_fini(&rules->by_content);
    map_fini(&rules->starts);
    vec_free(&rules->distinct);
    *rules = (struct rules){0};
}

bool code_at(const struct maps *maps, const struct mapping *mapping, uint64_t pc, struct code *code)
{
    if (!mapping_is_jit(mapping))
        return table_code(mapping->dso, mapping_offset(mapping, pc), code);

    size_t skipped = pc - mapping->start < CODE_REACH ? CODE_REACH - (pc - mapping->start) : 0;

    *code = (struct code){0};
    return memory_read(maps, pc - CODE_REACH + skipped, code->bytes + skipped,
                       sizeof code->bytes - skipped);
}

bool code_follows_syscall(const struct maps *maps, const struct mapping *mapping, uint64_t pc)
{
    struct code code;

    return code_at(maps, mapping, pc, &code) && arch_follows_syscall(&code);
}

static uint16_t intern(struct rules *rules, const struct rule *rule)
{
    uint32_t number = numbering_claim(&rules->by_content, hash_bytes(rule, sizeof *rule));

    if (number > rules->distinct.count)
        vec_push(&rules->distinct, *rule);
    return (uint16_t)(number - 1);
}

static int32_t jit_frame_size(const struct maps *maps, const struct mapping *mapping, uint64_t pc)
{
    int32_t frame_size = -1;

    for (size_t reach = METHOD_FIRST_BYTES; frame_size < 0 && reach <= METHOD_LIMIT_BYTES;
         reach *= 8) {
        uint8_t *bytes = xmalloc(reach);
        size_t size = memory_read(maps, pc - reach, bytes, reach);

        /* A method may begin in the mapping before, or there may be none. */
        if (size < reach && pc - mapping->start < reach)
            size = memory_read(maps, mapping->start, bytes, pc - mapping->start);
        frame_size = arch_jit_frame_size(bytes, size);
        free(bytes);
        if (size < reach)
            break;
    }
    return frame_size;
}

static struct rule jit_rule(const struct maps *maps, const struct mapping *mapping, uint64_t pc,
                            bool is_return)
{
    struct code code;

    if (!code_at(maps, mapping, pc, &code))
        return (struct rule){.kind = RULE_BARE};

    struct rule rule = rule_of_code(&code, is_return);
    int32_t frame_size = rule.kind == RULE_BARE ? jit_frame_size(maps, mapping, pc) : 0;

    if (frame_size > 0) {
        rule = rule_of_leaf(frame_size);
        rule.kind = RULE_JIT_FRAME;
        rule_add_save(&rule, REGISTER_FP, -RECORD_SIZE);
    }
    return rule;
}

const struct rule *rules_at(struct rules *rules, struct maps *maps, const struct mapping *mapping,
                            uint64_t pc, bool is_return)
{
    struct known_rules *known = &rules->by_offset;
    uint64_t key = mapping->dso->file.key + 2 * mapping_offset(mapping, pc) + is_return;

    if (mapping_is_jit(mapping)) {
        known = &rules->by_address;
        if (++rules->jit_lookups % JIT_LOOKUP_LIMIT == 0 || known->rules.count > JIT_ADDRESS_LIMIT)
            forget(known);
    }

    uint32_t place = numbering_find(&known->places, key);

    if (place)
        return &rules->distinct.items[known->rules.items[place - 1]];

    struct rule rule = mapping_is_jit(mapping)
                           ? jit_rule(maps, mapping, pc, is_return)
                           : table_rule(mapping->dso, mapping_offset(mapping, pc), is_return,
                                        maps->dsos->system->is_recorded);

    if (rules->by_offset.rules.count > OFFSET_LIMIT || rules->distinct.count > DISTINCT_LIMIT)
        rules_fini(rules);

    uint16_t index = intern(rules, &rule);

    /* A file that cannot be had from this process may be had from the next. */
    if (rule.kind != RULE_PENDING && (mapping_is_jit(mapping) || dso_elf(mapping->dso))) {
        numbering_claim(&known->places, key);
        vec_push(&known->rules, index);
    }
    return &rules->distinct.items[index];
}

bool rules_is_start(struct rules *rules, const struct mapping *mapping, uint64_t pc)
{
    if (mapping_is_jit(mapping) || mapping->dso->is_awaited)
        return false;
    if (rules->starts.count > DISTINCT_LIMIT)
        map_clear(&rules->starts);

    uint64_t offset = mapping_offset(mapping, pc);
    struct map_entry *entry = map_insert(&rules->starts, mapping->dso->file.key + offset);

    if (!entry->value)
        entry->value = 1 + (uint64_t)table_is_start(mapping->dso, offset);
    return entry->value == 2;
}
