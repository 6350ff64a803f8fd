#include "ui/shell/window.h"

#include "base/clock.h"

#include <sys/param.h>

#define USUAL_LENGTH_NS (5 * NS_PER_S)

static const uint64_t lengths_ns[] = {
    100 * NS_PER_MS, 500 * NS_PER_MS, NS_PER_S,      2 * NS_PER_S,   USUAL_LENGTH_NS,
    10 * NS_PER_S,   30 * NS_PER_S,   60 * NS_PER_S, 120 * NS_PER_S, 300 * NS_PER_S,
    600 * NS_PER_S,  3600 * NS_PER_S, WINDOW_ALL,
};

static uint64_t length_of(const struct window *window, const struct model *model)
{
    if (window->length_ns)
        return window->length_ns;
    return model->has_ended && !window->end_ns ? WINDOW_ALL : USUAL_LENGTH_NS;
}

struct span window_span(const struct window *window, const struct model *model)
{
    return history_window(&model->history, window->end_ns, length_of(window, model));
}

void window_pause(struct window *window, const struct model *model)
{
    if (model->has_ended)
        window->length_ns = length_of(window, model);
    window->end_ns = span_end_ns(window_span(window, model));
}

/* The oldest window is as long as any other. */
static void move_end(struct window *window, const struct model *model, uint64_t end_ns)
{
    struct span all = history_all(&model->history);
    uint64_t earliest_ns = span_start_ns(all) + length_of(window, model);

    window->end_ns = MIN(MAX(end_ns, earliest_ns), span_end_ns(all));
}

/* A window over everything has nowhere to go, so it shrinks. True if it did. */
static bool make_movable(struct window *window, const struct model *model)
{
    if (length_of(window, model) != WINDOW_ALL)
        return false;
    window->length_ns = USUAL_LENGTH_NS;
    if (window_span(window, model).count == model->history.intervals.count)
        window_resize(window, model, false);
    return true;
}

void window_step(struct window *window, const struct model *model, bool is_forward)
{
    struct span span = window_span(window, model);
    struct span all = history_all(&model->history);

    if (is_forward && span_end_ns(span) == span_end_ns(all)) {
        window->end_ns = 0;
    } else if (is_forward) {
        const struct interval *next = span.items[span.count];
        uint64_t end_ns = next->start_ns + length_of(window, model);

        /* Intervals are not exactly equal: it ends with the one whose end is nearest. */
        window->end_ns =
            MIN(MAX(end_ns - interval_duration_ns(next) / 2, next->end_ns), span_end_ns(all));
    } else if (all.count && !make_movable(window, model)) {
        if (span.items == all.items)
            window->end_ns = span_end_ns(span);
        else
            move_end(window, model, span_start_ns(span));
    }
}

void window_jump(struct window *window, const struct model *model, uint64_t time_ns)
{
    make_movable(window, model);
    move_end(window, model, time_ns + length_of(window, model) / 2);
}

void window_resize(struct window *window, const struct model *model, bool is_longer)
{
    uint64_t before_ns = length_of(window, model);
    size_t count = window_span(window, model).count;

    for (size_t i = 0; i < LENGTH(lengths_ns); i++) {
        struct window next = {window->end_ns,
                              lengths_ns[is_longer ? i : LENGTH(lengths_ns) - 1 - i]};

        if (is_longer ? next.length_ns <= before_ns : next.length_ns >= before_ns)
            continue;

        size_t next_count = window_span(&next, model).count;

        /* A live history grows into a longer window. */
        if (next_count != count || (is_longer && count == model->history.intervals.count)) {
            *window = next;
            return;
        }
    }
}
