/* A flame graph in one SVG file. It reads without its script, which adds zoom and search. */
#include "base/clock.h"
#include "base/hash.h"
#include "model/query/stack_tree.h"
#include "ui/output/writer.h"

#include <inttypes.h>
#include <sys/param.h>

#define ROW_HEIGHT 18
#define TOP 62
#define MARGIN 10

/* Narrower frames are left out, so that the file stays small enough for a browser. */
#define LEAST_SHARE 1e-4

static const char script[] = {
#include "flame_graph.js.inc"
};

static const char style[] = "text{font:12px ui-monospace,Menlo,Consolas,monospace;fill:#1b1b1b}\n"
                            "#title{font-size:15px;font-weight:bold}\n"
                            "#details{fill:#555}\n"
                            "#reset,#search{fill:#0a5fc9;cursor:pointer}\n"
                            "#frames>svg{cursor:pointer}\n"
                            "#frames rect{stroke:#fff;stroke-width:.5}\n"
                            "#frames>svg:hover rect{stroke:#000;stroke-width:2}\n"
                            ".match rect{fill:#e879f9}\n"
                            ".caller{opacity:.55}\n"
                            ".hidden{display:none}\n";

/* The least hue, its range, and the saturation. */
static const int tints[FILE_KIND_COUNT][3] = {
    [FILE_USER] = {8, 40, 90},        [FILE_KERNEL] = {195, 25, 65}, [FILE_JIT] = {150, 25, 50},
    [FILE_PYTHON] = {85, 35, 55},     [FILE_MARK] = {0, 1, 0},       [FILE_WAIT] = {255, 20, 65},
    [FILE_IDLE_WAIT] = {230, 20, 20},
};

/* For element content. The text is clean, so it holds no character that XML forbids. */
static void put_text(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&", *text))
            fprintf(out, "&#%d;", *text);
        else
            putc(*text, out);
    }
}

static void put_weight(FILE *out, const struct unit *unit, uint64_t weight)
{
    if (unit->is_time)
        fprintf(out, "%.1f ms", (double)weight / NS_PER_MS);
    else
        fprintf(out, "%" PRIu64, weight);
}

struct picture {
    FILE *out;
    struct profile profile;
    uint32_t depth;
};

static bool is_drawn(const struct picture *picture, const struct stack_frame *frame)
{
    return (double)frame->total >=
           LEAST_SHARE * (double)picture->profile.nodes.items[0].total.weight;
}

static bool measure_frame(void *context, const struct stack_frame *frame)
{
    struct picture *picture = context;

    if (!is_drawn(picture, frame))
        return false;
    picture->depth = MAX(picture->depth, frame->depth);
    return true;
}

static bool put_frame(void *context, const struct stack_frame *frame)
{
    const struct picture *picture = context;
    FILE *out = picture->out;
    double whole = (double)MAX(picture->profile.nodes.items[0].total.weight, 1);
    double percent = 100 * (double)frame->total / whole;
    uint64_t hash = hash_text(frame->name);
    const int *tint = tints[frame->kind];

    if (!is_drawn(picture, frame))
        return false;
    fprintf(out,
            "<svg x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" data-start=\"%" PRIu64
            "\" data-weight=\"%" PRIu64 "\"><title>",
            100 * (double)frame->start / whole, frame->depth * ROW_HEIGHT, percent, ROW_HEIGHT,
            frame->start, frame->total);
    put_text(out, frame->name);
    fprintf(out, ": %.2f%%, ", percent);
    put_weight(out, &picture->profile.unit, frame->total);
    fprintf(out,
            "; self %.2f%%</title><rect width=\"100%%\" height=\"100%%\" rx=\"2\" "
            "fill=\"hsl(%d,%d%%,%d%%)\"/><text x=\"4\" y=\"13\">",
            100 * (double)frame->self / whole, tint[0] + (int)(hash % (unsigned)tint[1]), tint[2],
            (frame->kind == FILE_MARK ? 80 : 64) + (int)(hash >> 61));
    put_text(out, frame->name);
    fputs("</text></svg>\n", out);
    return true;
}

static void put_heading(FILE *out, const struct profile *profile, const struct scope *scope)
{
    const char *target = scope->model->machine->target;

    fputs("<text id=\"title\" x=\"1%\" y=\"24\">", out);
    put_text(out, target ? target : "Whole machine");
    fputs(" &#183; ", out);
    put_text(out, *profile->unit.name ? profile->unit.name : "no stacks");
    fprintf(out,
            " &#183; %.1f s</text>\n"
            "<text id=\"reset\" class=\"hidden\" x=\"75%%\" y=\"24\" text-anchor=\"end\">"
            "Reset zoom</text>\n"
            "<text id=\"search\" class=\"hidden\" x=\"99%%\" y=\"24\" text-anchor=\"end\">"
            "Search</text>\n"
            "<text id=\"details\" x=\"1%%\" y=\"48\">%s</text>\n",
            (double)span_duration_ns(scope->span) / NS_PER_S,
            profile->nodes.count > 1 ? "Callers are above their callees. Click to zoom; / searches."
                                     : "No samples were taken.");
}

static int write_svg(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct picture picture = {.out = run->out};

    (void)error;
    profile_query_by_name(&picture.profile, scope);
    stacks_visit(&picture.profile, measure_frame, &picture);
    fprintf(run->out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
            "<title>pmutop flame graph</title>\n<style>\n%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            TOP + (picture.depth + 1) * ROW_HEIGHT + MARGIN, style);
    put_heading(run->out, &picture.profile, scope);
    fprintf(run->out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n", TOP);
    stacks_visit(&picture.profile, put_frame, &picture);
    fprintf(run->out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
    profile_fini(&picture.profile);
    return 0;
}

const struct writer svg_writer = {
    .name = "svg",
    .extensions = ".svg",
    .delivery = DELIVER_WHOLE,
    .end = write_svg,
};
