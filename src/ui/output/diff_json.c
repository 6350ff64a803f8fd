/* A comparison for scripts: one object with every row. */
#include "base/clock.h"
#include "ui/output/diff.h"
#include "ui/output/report.h"

#define DUMP_FLAGS JSON_REAL_PRECISION(9)

static json_t *cost_verdict(const struct diff *diff, bool differs)
{
    return diff->costs_compare ? json_boolean(differs) : json_null();
}

/* Writes the object and frees it. Rows go out one by one, as there can be very many. */
static void dump(FILE *out, json_t *object)
{
    json_dumpf(must(object), out, DUMP_FLAGS);
    json_decref(object);
}

static void write_row(FILE *out, const struct diff *diff, const struct diff_row *row, bool is_chain)
{
    const struct change *change = &row->change;
    const struct sample_sum *old = &row->sum[SIDE_OLD];
    const struct sample_sum *new = &row->sum[SIDE_NEW];

    /* clang-format off */
    dump(out, json_pack("{so so? so? sI sI so? so? sI sI sb so so}",
        is_chain ? "chain" : "name", (is_chain ? json_chain : json_name)(row->profile, row->node),
        "old_pct", json_real(change->old_percent),
        "new_pct", json_real(change->new_percent),
        "old_cost", (json_int_t)old->weight,
        "new_cost", (json_int_t)new->weight,
        "old_cost_per_s", json_real(change->old_rate),
        "new_cost_per_s", json_real(change->new_rate),
        "old_samples", (json_int_t)old->count,
        "new_samples", (json_int_t)new->count,
        "share_changed", change->share_differs,
        "cost_changed", cost_verdict(diff, row->cost_differs),
        "cost_per_s_changed", cost_verdict(diff, change->rate_differs)));
    /* clang-format on */
}

static void write_side(FILE *out, const struct diff *diff, enum diff_side_id side)
{
    const struct profile *profile = &diff->sides[side].profile;

    dump(out,
         json_pack("{ss ss sf sI sI}", "file", diff->sides[side].name, "event", profile->unit.name,
                   "duration_s", (double)profile->duration_ns / (double)NS_PER_S, "samples",
                   (json_int_t)diff->whole.sum[side].count, "cost",
                   (json_int_t)diff->whole.sum[side].weight));
}

void diff_as_json(FILE *out, const struct diff *diff)
{
    static const char *const keys[SECTION_COUNT] = {
        [SECTION_MATCHED] = "matched",     [SECTION_OLD_ONLY] = "old_only",
        [SECTION_NEW_ONLY] = "new_only",   [SECTION_RARE] = "too_rare",
        [SECTION_FUNCTIONS] = "functions",
    };

    fputs("{\"old\": ", out);
    write_side(out, diff, SIDE_OLD);
    fputs(", \"new\": ", out);
    write_side(out, diff, SIDE_NEW);
    for (enum diff_section section = 0; section < SECTION_COUNT; section++) {
        fprintf(out, ", \"%s\": [", keys[section]);
        vec_each (row, &diff->sections[section]) {
            if (row != diff->sections[section].items)
                fputs(", ", out);
            write_row(out, diff, row, section != SECTION_FUNCTIONS);
        }
        fputc(']', out);
    }
    fputs("}\n", out);
}
