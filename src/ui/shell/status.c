/* The lines that say what is shown, how far it can be trusted, and which keys help. */
#include "base/clock.h"
#include "base/hash.h"
#include "ui/shell/parts.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define NOTICE_NS (6 * NS_PER_S)

/* Phrases for one line. Where room is short, the highest ranks are left out. */
struct phrases {
    struct phrase {
        int rank;
        struct style style;
        char text[160];
    } list[16];
    size_t count;
};

PRINTF_LIKE(4)
static void add(struct phrases *phrases, int rank, struct style style, const char *format, ...)
{
    struct phrase *phrase = &phrases->list[phrases->count++];
    va_list arguments;

    phrase->rank = rank;
    phrase->style = style;
    va_start(arguments, format);
    vsnprintf(phrase->text, sizeof phrase->text, format, arguments);
    va_end(arguments);
}

/* Drops what does not fit, and gives the width of the rest. */
static int fit(struct phrases *phrases, int room)
{
    int used = -1;

    for (int rank = 0; rank < 10; rank++) {
        for (struct phrase *phrase = phrases->list; phrase < phrases->list + phrases->count;
             phrase++) {
            int width = phrase->rank == rank ? text_width(phrase->text) + 3 : 0;

            if (width && used + width > room)
                phrase->text[0] = '\0';
            else
                used += width;
        }
    }
    return used;
}

static void draw_phrases(struct phrases *phrases, struct pen *pen, enum alignment alignment)
{
    int width = fit(phrases, pen_room(pen));
    struct pen part = (alignment == ALIGN_LEFT ? pen_take : pen_take_right)(pen, width);
    const char *separator = " ";

    for (size_t i = 0; i < phrases->count; i++) {
        if (phrases->list[i].text[0]) {
            pen_text(&part, STYLE_FRAME, separator);
            pen_text(&part, phrases->list[i].style, phrases->list[i].text);
            separator = " · ";
        }
    }
    pen_put(&part, STYLE_PLAIN, ' ');
}

static void describe_time(const struct ui *ui, struct phrases *phrases)
{
    struct span span = ui->scope.span;
    uint64_t ago_ns = span_end_ns(history_all(&ui->model.history)) - span_end_ns(span);
    struct short_text length = format_time((double)span_duration_ns(span));

    if (ui->model.baseline)
        add(phrases, 2, STYLE_KERNEL, "vs %s",
            format_clock(span_wall_end_ns(model_baseline(&ui->model))).text);
    if (ui->model.failure)
        add(phrases, 0, STYLE_BAD, "■ failed");
    else if (ui->model.has_ended)
        add(phrases, 0, STYLE_ACCENT, ui->feed->is_live ? "■ ended" : "■ recording");
    else if (ui->window.end_ns)
        add(phrases, 0, STYLE_KEY, "○ paused");
    else
        add(phrases, 0, STYLE_GOOD, ui->feed->is_live ? "● live" : "● reading");
    if (!span.count)
        return;
    if (ui->window.end_ns)
        add(phrases, 1, STYLE_STRONG, "%s to %s", length.text,
            format_clock(span_wall_end_ns(span)).text);
    else
        add(phrases, 1, STYLE_PLAIN, "%s %s",
            ui->model.has_ended && span.count == ui->model.history.intervals.count ? "all" : "last",
            length.text);
    if (ago_ns && !ui->model.has_ended)
        add(phrases, 3, STYLE_PLAIN, "%s ago", format_time((double)ago_ns).text);
}

static void describe_sampling(const struct ui *ui, struct phrases *phrases)
{
    struct span span = ui->scope.span;
    struct unit unit = scope_unit(&ui->scope);
    const int64_t *health = span.count ? span.items[span.count - 1]->health : NULL;

    if (ui->focus.weighting != WEIGH_ON_CPU)
        add(phrases, 1, STYLE_KEY, "%s", unit.name);
    else if (unit.counter && health && health[HEALTH_SAMPLE_HZ] > 0)
        add(phrases, 1, STYLE_ACCENT, "%s @ %" PRId64 " Hz", unit.name, health[HEALTH_SAMPLE_HZ]);
    else if (unit.counter && health && health[HEALTH_SAMPLE_PERIOD] > 0)
        add(phrases, 1, STYLE_ACCENT, "%s every %" PRId64, unit.name, health[HEALTH_SAMPLE_PERIOD]);
    else if (unit.counter)
        add(phrases, 1, STYLE_ACCENT, "%s", unit.name);
}

void draw_title(struct ui *ui, struct pen pen)
{
    const struct machine *machine = ui->model.machine;
    const struct counter_screen *screen = ui->settings.counters.screen;
    struct phrases left = {0};
    struct phrases right = {0};

    describe_time(ui, &right);
    draw_phrases(&right, &pen, ALIGN_RIGHT);
    add(&left, 0, STYLE_TITLE, "pmutop");
    if (machine->host)
        add(&left, ui->feed->is_live ? 6 : 3, STYLE_PLAIN, "%s", machine->host);
    if (machine->target)
        add(&left, 2, STYLE_STRONG, "%.60s", machine->target);
    if (machine->cpu_model)
        add(&left, 5, STYLE_FAINT, "%s", machine->cpu_model);
    if (machine->cpus.count)
        add(&left, 4, STYLE_PLAIN, "%zu CPU%s", machine->cpus.count,
            machine->cpus.count > 1 ? "s" : "");
    describe_sampling(ui, &left);
    if (screen != ui->config->screens->list.items)
        add(&left, 1, STYLE_ACCENT, "screen %s", screen->name);
    draw_phrases(&left, &pen, ALIGN_LEFT);
}

/* That of the least counted event in the window's last interval. */
static double least_coverage(struct span span)
{
    float least = 1;

    for (int entity = ENTITY_CPU; span.count && entity <= ENTITY_THREAD; entity++)
        vec_each (reading, &span.items[span.count - 1]->tables[entity].readings)
            if (reading->coverage > 0 && reading->coverage < least && reading->value)
                least = reading->coverage;
    return least;
}

static void describe_stacks(struct phrases *phrases, const int64_t *health)
{
    int64_t stacks = health[HEALTH_STACKS_WHOLE];

    value_add(&stacks, health[HEALTH_STACKS_JOINED]);
    value_add(&stacks, health[HEALTH_STACKS_TRUNCATED]);

    /* Rounded down, so that 100% means all. */
    double whole = floor(10 * percent_of(health[HEALTH_STACKS_WHOLE], stacks)) / 10;

    if (health[HEALTH_SAMPLES] != MISSING)
        add(phrases, 5, STYLE_FAINT, "%" PRId64 " samples", health[HEALTH_SAMPLES]);
    if (!isnan(whole))
        add(phrases, 0, whole < 90 ? STYLE_WARNING : STYLE_FAINT, "stacks %.*f%% whole",
            whole < 100, whole);
    if (health[HEALTH_STACKS_JOINED] > 0)
        add(phrases, 3, STYLE_FAINT, "%.1f%% joined",
            percent_of(health[HEALTH_STACKS_JOINED], stacks));
    if (health[HEALTH_LOST] != MISSING)
        add(phrases, 0, health[HEALTH_LOST] ? STYLE_BAD : STYLE_FAINT, "%" PRId64 " lost",
            health[HEALTH_LOST]);
    if (health[HEALTH_THROTTLES] > 0)
        add(phrases, 1, STYLE_WARNING, "%" PRId64 " throttled", health[HEALTH_THROTTLES]);
    if (health[HEALTH_PYTHON_TORN] > 0)
        add(phrases, 6, STYLE_FAINT, "%" PRId64 " torn Python reads", health[HEALTH_PYTHON_TORN]);
}

void draw_trust(struct ui *ui, struct pen pen)
{
    static const char *const accountings[] = {"counters exact", "counters estimated", "from /proc"};
    int64_t health[HEALTH_VALUE_COUNT];
    struct phrases phrases = {0};
    double coverage = least_coverage(ui->scope.span);
    int notices = 0;

    span_health(ui->scope.span, health);
    describe_stacks(&phrases, health);

    uint64_t accounting = (uint64_t)health[HEALTH_ACCOUNTING];
    double own = percent_of(health[HEALTH_OWN_CPU_NS], (int64_t)span_duration_ns(ui->scope.span));

    if (accounting < LENGTH(accountings))
        add(&phrases, 0, accounting ? STYLE_WARNING : STYLE_FAINT, "%s", accountings[accounting]);
    if (coverage < 0.995)
        add(&phrases, 1, STYLE_WARNING, "~ scaled from %.0f%%", 100 * coverage);
    if (!isnan(own) && health[HEALTH_OWN_RSS_BYTES] != MISSING)
        add(&phrases, 2, STYLE_FAINT, "pmutop %.1f%% CPU, %s", own,
            format_bytes((double)health[HEALTH_OWN_RSS_BYTES]).text);
    for (int topic = 0; topic < NOTICE_TOPIC_COUNT; topic++)
        notices += ui->model.notices[topic] != NULL;
    if (notices)
        add(&phrases, ui->model.notices[NOTICE_SCOPE] ? 1 : 4, STYLE_ACCENT, "i: %d notice%s",
            notices, notices > 1 ? "s" : "");
    draw_phrases(&phrases, &pen, ALIGN_LEFT);
}

/* Each new notice has its turn. Those on the input and the target then stay. */
const char *current_notice(struct ui *ui, struct style *style)
{
    const struct model *model = &ui->model;
    uint64_t now_ns = span_end_ns(history_all(&model->history));

    *style = model->failure ? STYLE_BAD : STYLE_WARNING;
    if (model->failure)
        return model->failure;
    if (model->has_ended && (model->notices[NOTICE_INPUT] || model->notices[NOTICE_TARGET]))
        return model->notices[model->notices[NOTICE_INPUT] ? NOTICE_INPUT : NOTICE_TARGET];
    for (int topic = NOTICE_TOPIC_COUNT; --topic > NOTICE_NO_STACKS;) {
        const char *text = model->notices[topic];
        uint64_t hash = text ? hash_text(text) : 0;
        uint64_t *since_ns = &ui->notice_times_ns[topic];

        if (hash != ui->notice_hashes[topic])
            *since_ns = 0;
        ui->notice_hashes[topic] = hash;
        if (text && !*since_ns)
            *since_ns = now_ns;
        if (text && now_ns - *since_ns < NOTICE_NS)
            return text;
    }
    return NULL;
}

/* The action is the first of its row in the key table. A hint with a single key can be clicked. */
static void draw_hint(struct ui *ui, struct pen *pen, enum action action, const char *word)
{
    const struct key_row *row = key_rows;
    int from_x = pen->x + 1;

    while (row->keys && row->bindings[0].action != action)
        row++;
    assert(row->keys);

    const char *keys = row->hint ? row->hint : row->keys;

    if (text_width(keys) + text_width(word) + 3 > pen_room(pen))
        return;
    pen_printf(pen, STYLE_KEY, " %s", keys);
    pen_printf(pen, STYLE_PLAIN, " %s", word);
    if (!strchr(keys, ' '))
        ui_add_hotspot(ui, pen, from_x, row->bindings[0].code);
    pen_take(pen, 1);
}

void draw_hints(struct ui *ui, struct pen pen)
{
    if (ui->reader.write) {
        draw_hint(ui, &pen, ACTION_BACK, "back");
        draw_hint(ui, &pen, ACTION_UP, "scroll");
        return;
    }

    struct pen last = pen_take_right(&pen, 8);

    draw_hint(ui, &pen, ACTION_HELP, "help");
    if (ui->levels.count > 1)
        draw_hint(ui, &pen, ACTION_BACK, "back");
    if (ui->window.end_ns)
        draw_hint(ui, &pen, ACTION_PAUSE, "resume");
    for (const struct hint *hint = ui_view(ui)->hints; hint->word; hint++)
        draw_hint(ui, &pen, hint->action, hint->word);
    draw_hint(ui, &last, ACTION_QUIT, "quit");
}
