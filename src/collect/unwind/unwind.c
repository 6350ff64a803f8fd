/* Chooses how to read each sample's stack, and says how far the result can be trusted. */
#include "collect/unwind/unwind.h"

#include "collect/unwind/join.h"

#define KERNEL_DEPTH_LIMIT (STACK_DEPTH_LIMIT / 2)
#define DEFAULT_CHAIN_LIMIT 127

/* A sleeping thread's stack is read in growing pieces. */
#define LIVE_FIRST_BYTES (8 << 10)
#define LIVE_LIMIT_BYTES (2 << 20)

struct unwinder {
    struct dsos *dsos;
    struct rules rules;
    struct joins joins;
    struct remote *remote;
    struct place places[STACK_DEPTH_LIMIT];
    struct position positions[STACK_DEPTH_LIMIT];
};

struct unwinder *unwinder_new(struct dsos *dsos)
{
    struct unwinder *unwinder = xcalloc(1, sizeof *unwinder);

    unwinder->dsos = dsos;
    unwinder->remote = remote_new();
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    rules_fini(&unwinder->rules);
    joins_fini(&unwinder->joins);
    remote_free(unwinder->remote);
    free(unwinder);
}

/* Room is left for a wait's mark before the trace, and for its own mark after. */
static struct walk walk_after(struct unwinder *unwinder, struct maps *maps,
                              const struct trace *trace)
{
    return (struct walk){.rules = &unwinder->rules,
                         .remote = unwinder->remote,
                         .maps = maps,
                         .places = trace->places + trace->count,
                         .positions = unwinder->positions,
                         .limit = STACK_DEPTH_LIMIT - 2 - trace->count};
}

static void conclude(struct trace *trace, struct walk *walk, uint64_t pc,
                     enum stack_quality quality)
{
    if (!walk->count)
        walk->places[walk->count++] = maps_place(walk->maps, pc);
    trace->count += walk->count;
    trace->quality = quality;
    if (quality == STACK_TRUNCATED || quality == STACK_JOINED)
        trace->places[trace->count++] =
            place_of_mark(FILE_MARK, quality == STACK_TRUNCATED ? MARK_TRUNCATED : MARK_JOINED);
}

/* Places the chain's kernel frames, and gives its user part. */
static struct chain split_chain(struct unwinder *unwinder, const struct record_sample *sample,
                                struct trace *trace)
{
    uint64_t context = (uint64_t)PERF_CONTEXT_KERNEL;
    struct chain user = {0};

    for (size_t i = 0; i < sample->chain_length; i++) {
        uint64_t address = sample->chain[i];

        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            if (user.count)
                break;
            context = address;
            user.addresses = sample->chain + i + 1;
        } else if (context == (uint64_t)PERF_CONTEXT_USER) {
            user.count++;
        } else if (context == (uint64_t)PERF_CONTEXT_KERNEL && trace->count < KERNEL_DEPTH_LIMIT) {
            trace->places[trace->count] =
                dsos_kernel_place(unwinder->dsos, address - (trace->count > 0));
            trace->count++;
        }
    }
    return user;
}

/* Exit and exec take the memory away while the registers still tell of it. */
static bool has_left_user_space(const struct walk *walk)
{
    const struct mapping *mapping = maps_find(walk->maps, walk_pc(walk));

    /* Any other empty copy is a fault on a new page of the stack. */
    return !walk->stack.size &&
           (!mapping || code_follows_syscall(walk->maps, mapping, walk_pc(walk)));
}

/* A new thread on its way out of clone(), where glibc's tables have a gap. */
static bool is_newborn(struct walk *walk)
{
    const struct mapping *mapping = maps_find(walk->maps, walk_pc(walk));

    if (walk->count != 1 || walk->is_return || !mapping || mapping_is_jit(mapping) ||
        rules_at(walk->rules, walk->maps, mapping, walk_pc(walk), false)->kind != RULE_BARE ||
        !code_follows_syscall(walk->maps, mapping, walk_pc(walk)))
        return false;
    return rules_at(walk->rules, walk->maps, mapping, walk_pc(walk) + CODE_REACH, false)->kind ==
           RULE_OUTERMOST;
}

static enum stack_quality walk_sample(struct unwinder *unwinder, struct walk *walk,
                                      uint64_t thread_key, const struct chain *chain, size_t room)
{
    if (walk_copy(walk)) {
        joins_remember(&unwinder->joins, thread_key, walk, walk->stack.reach > room / 2);
        return STACK_WHOLE;
    }
    if (!walk->count)
        return STACK_TRUNCATED;
    if (is_newborn(walk))
        return STACK_WHOLE;

    size_t copied_count = walk->count;

    if (walk_splice(walk, chain)) {
        joins_add_root(&unwinder->joins, walk);
        return STACK_WHOLE;
    }

    /* Spliced frames have no stack pointer to join at, and must not be contradicted. */
    return walk->count == copied_count && joins_finish(&unwinder->joins, thread_key, walk)
               ? STACK_JOINED
               : STACK_TRUNCATED;
}

static void unwind_copy(struct unwinder *unwinder, struct trace *trace, struct walk *walk,
                        uint64_t thread_key, const struct record_sample *sample, struct chain chain)
{
    uint64_t pc = walk_pc(walk);

    walk->stack = (struct stack_copy){sample->stack, walk->registers.value[REGISTER_SP],
                                      .size = sample->stack_size};
    if (trace->count && has_left_user_space(walk))
        return;
    chain.first_fp = walk->registers.value[REGISTER_FP];
    if (chain.count && chain.addresses[0] != pc)
        chain.count = 0;
    conclude(trace, walk, pc, walk_sample(unwinder, walk, thread_key, &chain, sample->stack_room));

    /* A copy that ended early met an unmapped page, and more room would not help. */
    trace->stack_needed =
        walk->stack.reach > sample->stack_size && sample->stack_size < sample->stack_room
            ? sample->stack_size
            : walk->stack.reach;

    /* A precise event names the instruction that caused it, and the registers are from later. */
    if (!trace->kernel_count && sample->ip != pc && maps_find(walk->maps, sample->ip))
        trace->places[0] = maps_place(walk->maps, sample->ip);
}

struct trace unwind_sample(struct unwinder *unwinder, struct maps *maps, uint64_t thread_key,
                           const struct record *record)
{
    const struct record_sample *sample = &record->sample;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct trace trace = {.places = unwinder->places + 1};

    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
        trace.places[trace.count++] = place_of_mark(FILE_MARK, "[guest]");
        trace.quality = STACK_ABSENT;
        return trace;
    }

    struct chain chain = split_chain(unwinder, sample, &trace);

    if (!trace.count && mode == PERF_RECORD_MISC_KERNEL)
        trace.places[trace.count++] = dsos_kernel_place(unwinder->dsos, sample->ip);
    trace.kernel_count = trace.count;

    struct walk walk = walk_after(unwinder, maps, &trace);
    bool has_callers = sample->chain_length || sample->stack_room;

    registers_of_sample(&walk.registers, sample);
    if (sample->stack_room && registers_have(&walk.registers, REGISTER_PC) &&
        registers_have(&walk.registers, REGISTER_SP))
        unwind_copy(unwinder, &trace, &walk, thread_key, sample, chain);
    else if (chain.count)
        conclude(&trace, &walk, chain.addresses[0],
                 walk_chain(&walk, &chain) ? STACK_WHOLE : STACK_TRUNCATED);
    else if (!trace.count)
        conclude(&trace, &walk, sample->ip, has_callers ? STACK_TRUNCATED : STACK_ABSENT);
    else if (!has_callers)
        trace.quality = STACK_ABSENT;
    else if (sample->stack_size || trace.count >= DEFAULT_CHAIN_LIMIT)
        conclude(&trace, &walk, 0, STACK_TRUNCATED);
    return trace;
}

struct trace unwind_live(struct unwinder *unwinder, struct maps *maps, uint64_t sp, uint64_t pc)
{
    struct trace trace = {.places = unwinder->places + 1};
    struct walk walk;
    bool is_whole;

    for (size_t size = LIVE_FIRST_BYTES;; size *= 4) {
        uint8_t *copy = xmalloc(size);

        walk = walk_after(unwinder, maps, &trace);
        walk.stack = (struct stack_copy){copy, sp, .size = memory_read(maps, sp, copy, size)};
        registers_set(&walk.registers, REGISTER_SP, sp);
        registers_set(&walk.registers, REGISTER_PC, pc);
        is_whole = walk_copy(&walk);
        free(copy);
        if (is_whole || walk.stack.size < size || walk.stack.reach <= size ||
            size >= LIVE_LIMIT_BYTES)
            break;
    }
    conclude(&trace, &walk, pc, is_whole ? STACK_WHOLE : STACK_TRUNCATED);
    return trace;
}
