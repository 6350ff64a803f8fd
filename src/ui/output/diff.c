#include "ui/output/diff.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

void diff_side_init(struct diff_side *side, const char *path)
{
    *side = (struct diff_side){.name = text_clean(path)};
    model_init(&side->model);
    side->model.keeps_all = true;
}

void diff_side_fini(struct diff_side *side)
{
    baseline_fini(&side->sums);
    profile_fini(&side->profile);
    model_fini(&side->model);
    free(side->name);
}

static struct diff_row row_of(const struct diff *diff, enum diff_side_id side, uint32_t node,
                              struct sample_sum old_sum, struct sample_sum new_sum)
{
    const struct profile *old = &diff->sides[SIDE_OLD].profile;
    struct profile new = diff->sides[SIDE_NEW].profile;
    struct diff_row row = {
        .profile = &diff->sides[side].profile,
        .node = node,
        .sum = {old_sum, new_sum},
        .change = change_between(old, old_sum, &new, new_sum),
    };

    /* Over equal times, rates differ just when the sums do. */
    new.duration_ns = old->duration_ns;
    row.cost_differs =
        diff->costs_compare && change_between(old, old_sum, &new, new_sum).rate_differs;
    row.change.rate_differs &= diff->costs_compare;
    return row;
}

/* Whether the chain goes through a function that is plainly on its own side only. */
static bool has_own_function(const struct diff *diff, enum diff_side_id side, uint32_t node)
{
    const struct profile *profile = &diff->sides[side].profile;

    for (; node; node = profile->nodes.items[node].parent) {
        const struct function *function = profile_function(profile, node);
        struct sample_sum old = baseline_function(&diff->sides[SIDE_OLD].sums, function).total;
        struct sample_sum new = baseline_function(&diff->sides[SIDE_NEW].sums, function).total;

        if ((!old.count || !new.count) && row_of(diff, side, node, old, new).change.share_differs)
            return true;
    }
    return false;
}

static void add_chains(struct diff *diff)
{
    struct chain_pairs pairs;

    chains_compare(&pairs, &diff->sides[SIDE_OLD].profile, &diff->sides[SIDE_NEW].profile, 0);
    vec_each (chain, &pairs.rows) {
        enum diff_side_id side = chain->new_node ? SIDE_NEW : SIDE_OLD;
        uint32_t node = chain->new_node ? chain->new_node : chain->old_node;
        enum match match = chain_match(chain);
        struct diff_row row = row_of(diff, side, node, chain->old_sum, chain->new_sum);
        bool is_rare =
            match != MATCH_BOTH && !row.change.share_differs && !has_own_function(diff, side, node);

        vec_push(&diff->sections[is_rare ? SECTION_RARE : (enum diff_section)match], row);
    }
    vec_free(&pairs.rows);
}

/* Like chains, functions are matched by name alone. */
static void add_functions(struct diff *diff)
{
    struct map seen = {0};

    for (enum diff_side_id side = 0; side < SIDE_COUNT; side++) {
        const struct profile *profile = &diff->sides[side].profile;

        for (uint32_t node = 1; node < profile->nodes.count; node++) {
            struct function named = {.name_key = profile_function(profile, node)->name_key};

            if (profile->nodes.items[node].self.weight &&
                !map_insert(&seen, named.name_key)->value++)
                vec_push(&diff->sections[SECTION_FUNCTIONS],
                         row_of(diff, side, node,
                                baseline_function(&diff->sides[SIDE_OLD].sums, &named).self,
                                baseline_function(&diff->sides[SIDE_NEW].sums, &named).self));
        }
    }
    map_fini(&seen);
}

static int heaviest_first(const void *first, const void *second)
{
    const struct diff_row *a = first;
    const struct diff_row *b = second;
    int order = COMPARE(fmax(b->change.old_percent, b->change.new_percent),
                        fmax(a->change.old_percent, a->change.new_percent));

    return order ? order
                 : COMPARE(a->profile->nodes.items[a->node].key,
                           b->profile->nodes.items[b->node].key);
}

static int query(struct diff_side *side, const struct focus *focus, struct error *error)
{
    struct scope scope = {&side->model, history_all(&side->model.history), focus};
    int64_t health[HEALTH_VALUE_COUNT];

    profile_query(&side->profile, &scope);
    baseline_init(&side->sums, &side->profile);
    span_health(scope.span, health);
    if (side->model.notices[NOTICE_INPUT])
        fprintf(stderr, "pmutop: %s\n", side->model.notices[NOTICE_INPUT]);
    if (health[HEALTH_STACKS_SHORTENED] > 0)
        fprintf(stderr,
                "pmutop: %" PRId64 " stacks of %s were shortened, so their chains may not match\n",
                health[HEALTH_STACKS_SHORTENED], side->name);
    if (health[HEALTH_LOST] > 0)
        fprintf(stderr, "pmutop: %s lost %" PRId64 " records, so its costs are too low\n",
                side->name, health[HEALTH_LOST]);
    return side->profile.nodes.items[0].total.weight
               ? 0
               : error_set(error, "%s has no stacks to compare", side->name);
}

/* An event is the same under any modifiers, and all times are in nanoseconds. */
static bool units_agree(struct unit old, struct unit new)
{
    size_t length = strcspn(old.name, ":");
    bool is_tracepoint = strspn(old.name + length, ":ukhpPGHSDIWe") != strlen(old.name + length);

    if (old.is_time || new.is_time || is_tracepoint)
        return (old.is_time && new.is_time) || strcmp(old.name, new.name) == 0;
    return length == strcspn(new.name, ":") && strncmp(old.name, new.name, length) == 0;
}

int diff_write(struct diff_side sides[SIDE_COUNT], const struct focus *focus,
               void (*write)(FILE *out, const struct diff *diff), struct error *error)
{
    const struct profile *old = &sides[SIDE_OLD].profile;
    const struct profile *new = &sides[SIDE_NEW].profile;

    /* No more updates come, and the profiles need the room. */
    for (enum diff_side_id side = 0; side < SIDE_COUNT; side++)
        importer_fini(&sides[side].model.importer);
    if (query(&sides[SIDE_OLD], focus, error) < 0 || query(&sides[SIDE_NEW], focus, error) < 0)
        return -1;

    struct diff diff = {.sides = sides, .costs_compare = units_agree(old->unit, new->unit)};

    if (!diff.costs_compare)
        fprintf(stderr, "pmutop: %s samples %s and %s samples %s, so only shares are compared\n",
                sides[SIDE_OLD].name, old->unit.name, sides[SIDE_NEW].name, new->unit.name);
    diff.whole = row_of(&diff, SIDE_NEW, 0, old->nodes.items[0].total, new->nodes.items[0].total);
    add_chains(&diff);
    add_functions(&diff);
    for (enum diff_section section = 0; section < SECTION_COUNT; section++)
        vec_sort(&diff.sections[section], heaviest_first);
    write(stdout, &diff);
    for (enum diff_section section = 0; section < SECTION_COUNT; section++)
        vec_free(&diff.sections[section]);
    return 0;
}
