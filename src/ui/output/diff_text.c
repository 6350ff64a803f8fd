/* A comparison for reading: the heaviest rows, and those that changed. */
#include "model/query/stack_tree.h"
#include "ui/output/diff.h"
#include "ui/present/format.h"

#include <inttypes.h>
#include <math.h>

#define HEAVIEST_ROWS 10
#define LEAST_PERCENT 0.5
#define ROW_LIMIT 40
#define COLUMNS "%6s %6s %7s   %9s %9s %7s %7s   "

static struct short_text cost_of(const struct diff *diff, const struct diff_row *row,
                                 enum diff_side_id side)
{
    double weight = (double)row->sum[side].weight;

    return diff->sides[side].profile.unit.is_time && weight > 0 ? format_time(weight)
                                                                : format_count(weight);
}

/* "~" is no more than sampling noise, and "-" cannot be told. */
static struct short_text growth_of(const struct diff *diff, bool differs, double old, double new)
{
    struct short_text growth;

    if (!diff->costs_compare || !differs)
        snprintf(growth.text, sizeof growth.text, "%s", diff->costs_compare ? "~" : "-");
    else if (old == 0 || new == 0)
        snprintf(growth.text, sizeof growth.text, "%s", old == 0 ? "new" : "gone");
    else if (new >= 10 * old)
        snprintf(growth.text, sizeof growth.text, "x%.0f", new / old);
    else
        snprintf(growth.text, sizeof growth.text, "%+.0f%%", 100 * (new - old) / old);
    return growth;
}

static void write_figures(FILE *out, const struct diff *diff, const struct diff_row *row)
{
    const struct change *change = &row->change;

    fprintf(out, COLUMNS, format_percent(change->old_percent).text,
            format_percent(change->new_percent).text,
            change->share_differs ? format_signed(change->new_percent - change->old_percent).text
                                  : "~",
            cost_of(diff, row, SIDE_OLD).text, cost_of(diff, row, SIDE_NEW).text,
            growth_of(diff, row->cost_differs, (double)row->sum[SIDE_OLD].weight,
                      (double)row->sum[SIDE_NEW].weight)
                .text,
            growth_of(diff, change->rate_differs, change->old_rate, change->new_rate).text);
}

static void write_row(FILE *out, const struct diff *diff, const struct diff_row *row, bool is_chain)
{
    write_figures(out, diff, row);
    for (uint32_t node = row->node; node;) {
        char *name = exported_name(profile_function(row->profile, node));

        node = is_chain ? row->profile->nodes.items[node].parent : 0;
        fprintf(out, "%s%s", name, node ? " < " : "\n");
        free(name);
    }
}

static bool deserves_line(const struct diff_row *row, size_t shown)
{
    if (row->change.share_differs || row->change.rate_differs || row->cost_differs)
        return shown < ROW_LIMIT;
    return shown < HEAVIEST_ROWS &&
           fmax(row->change.old_percent, row->change.new_percent) >= LEAST_PERCENT;
}

static void write_section(FILE *out, const struct diff *diff, enum diff_section section,
                          const char *title)
{
    size_t count = diff->sections[section].count;
    size_t shown = 0;
    double old_percent = 0;
    double new_percent = 0;

    fprintf(out, "\n%s (%zu)\n", title, count);
    vec_each (row, &diff->sections[section]) {
        if (section != SECTION_RARE && deserves_line(row, shown)) {
            write_row(out, diff, row, section != SECTION_FUNCTIONS);
            shown++;
        } else {
            old_percent += row->change.old_percent;
            new_percent += row->change.new_percent;
        }
    }
    if (shown < count)
        fprintf(out, COLUMNS "[%zu%s; --format json lists all]\n", format_percent(old_percent).text,
                format_percent(new_percent).text, "", "", "", "", "", count - shown,
                shown ? " more" : " in all");
}

void diff_as_text(FILE *out, const struct diff *diff)
{
    for (enum diff_side_id side = 0; side < SIDE_COUNT; side++) {
        const struct profile *profile = &diff->sides[side].profile;

        fprintf(out, "%s: %s, %s long, %" PRIu64 " samples of %s\n",
                side == SIDE_OLD ? "old" : "new", diff->sides[side].name,
                format_time((double)profile->duration_ns).text, diff->whole.sum[side].count,
                profile->unit.name);
    }
    fputs("CHANGE is of the cost over the whole run, PER SEC of the cost a second; ~ is noise.\n\n",
          out);
    fprintf(out, COLUMNS "%s\n", "OLD%", "NEW%", "POINTS", "OLD COST", "NEW COST", "CHANGE",
            "PER SEC", "WHERE");
    write_figures(out, diff, &diff->whole);
    fputs("[everything]\n", out);
    write_section(out, diff, SECTION_FUNCTIONS, "Functions, without their callees");
    write_section(out, diff, SECTION_MATCHED, "Matched chains");
    write_section(out, diff, SECTION_OLD_ONLY, "Old only");
    write_section(out, diff, SECTION_NEW_ONLY, "New only");
    if (diff->sections[SECTION_RARE].count)
        write_section(out, diff, SECTION_RARE, "Seen on one side, but too seldom to tell");
}
