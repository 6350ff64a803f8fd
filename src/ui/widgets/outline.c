/* Lists of chains. */
#include "ui/widgets/outline.h"

#include "base/hash.h"
#include "model/query/chains.h"

void outline_truncate(struct outline *outline, size_t rows)
{
    while (outline->rows.count > rows)
        free(outline->rows.items[--outline->rows.count].heading);
}

void outline_fini(struct outline *outline)
{
    outline_truncate(outline, 0);
    vec_free(&outline->rows);
    vec_free(&outline->functions);
    map_fini(&outline->hot_lines);
}

void outline_add_heading(struct outline *outline, const char *text)
{
    vec_push(&outline->rows,
             (struct outline_row){.key = hash_text(text), .heading = xstrdup(text)});
}

static void add_chain(struct outline *outline, const struct chain_pair *chain)
{
    bool is_old = outline->old && !chain->new_node;
    const struct node *nodes = (is_old ? outline->old : outline->profile)->nodes.items;
    uint32_t node = is_old ? chain->old_node : chain->new_node;

    vec_push(&outline->rows, (struct outline_row){.kind = ROW_CHAIN,
                                                  .key = chain->key,
                                                  .first = outline->functions.count,
                                                  .count = nodes[node].depth,
                                                  .sum = chain->new_sum,
                                                  .old_sum = chain->old_sum});
    for (; node; node = nodes[node].parent)
        vec_push(&outline->functions, nodes[node].function);
}

void outline_add_chains(struct outline *outline, uint64_t function_key, const char *filter,
                        size_t limit)
{
    static const struct {
        enum match match;
        const char *title;
    } sections[] = {
        {MATCH_NEW_ONLY, "New only"}, {MATCH_OLD_ONLY, "Old only"}, {MATCH_BOTH, "Matched"}};
    struct chain_pairs lists[MATCH_COUNT];

    chains_query(lists, &(struct chains_request){outline->profile, outline->old, filter,
                                                 function_key, .limit = limit});
    for (size_t i = 0; i < LENGTH(sections); i++) {
        struct chain_pairs *list = &lists[sections[i].match];

        if (outline->old && !function_key && list->rows.count)
            outline_add_heading(outline, sections[i].title);
        vec_each (chain, &list->rows)
            add_chain(outline, chain);
        vec_free(&list->rows);
    }
}
