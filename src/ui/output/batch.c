/* The loop that takes a feed's updates and hands finished intervals to a writer. */
#include "ui/output/batch.h"

#include "base/hash.h"
#include "model/path.h"
#include "model/query/functions.h"
#include "ui/output/report.h"
#include "ui/output/sink.h"
#include "ui/present/shortfall.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

/* Nobody browses the history, so it needs little room. */
#define BUDGET_BYTES ((size_t)8 << 20)
#define NOTICE_LIMIT 256
#define ADVICE_PERCENT 10
#define ADVICE_SAMPLES 50 /* with fewer, a share says little */

struct batch {
    const struct ui_config *config;
    struct sink sink;
    struct model model;
    struct feed *feed;
    int deadline_fd;
    bool is_finishing;
    bool is_late;                /* the deadline has passed */
    bool is_over;                /* no more updates will be taken */
    bool is_written;             /* the output is complete */
    bool has_layer[LAYER_COUNT]; /* some interval had such samples */
    struct map told;             /* the notices printed, by hash */
};

struct batch *batch_open(const struct ui_config *config, struct error *error)
{
    const struct writer *writer = writer_named(config->format, error);

    if (!writer || columns_check_sort(config->sort, counter_choice_of(config), error) < 0)
        return NULL;

    struct batch *batch = xcalloc(1, sizeof *batch);

    batch->config = config;
    batch->deadline_fd = -1;
    model_init_for_output(&batch->model, BUDGET_BYTES);
    batch->model.input = config->input;
    batch->model.keeps_all = writer->delivery == DELIVER_WHOLE;
    if (sink_open(&batch->sink, writer, config, EXISTING_REPLACED, error) < 0) {
        batch_close(batch);
        return NULL;
    }
    return batch;
}

void batch_set_deadline(struct batch *batch, int fd)
{
    batch->deadline_fd = fd;
}

void batch_close(struct batch *batch)
{
    sink_close(&batch->sink);
    model_fini(&batch->model);
    map_fini(&batch->told);
    free(batch);
}

/* A stopped terminal must not hold up a file. What is put off is offered again later. */
static bool can_tell(const struct batch *batch)
{
    return !batch->sink.path || batch->is_written ||
           poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) != 0;
}

static void tell_once(struct batch *batch, const char *text)
{
    if (batch->told.count >= NOTICE_LIMIT || map_find(&batch->told, hash_text(text)) ||
        !can_tell(batch))
        return;
    map_insert(&batch->told, hash_text(text));
    for (const char *lead = "pmutop: "; *text; lead = "        ") {
        size_t length = strcspn(text, "\n");

        fprintf(stderr, "%s%.*s\n", lead, (int)length, text);
        text += length + (text[length] != '\0');
    }
}

/* How to get names for the files in which many samples lack them. */
static void tell_advice(struct batch *batch, const struct scope *scope)
{
    int64_t health[HEALTH_VALUE_COUNT];
    struct unnamed_files unnamed;

    span_health(scope->span, health);
    if (health[HEALTH_SAMPLES] < ADVICE_SAMPLES)
        return;
    unnamed_files_query(&unnamed, scope);
    vec_each (entry, &unnamed.files) {
        const struct catalog_file *file = &scope->model->catalog.files.items[entry->file];

        if (entry->percent >= ADVICE_PERCENT && file->advice) {
            char *text = xasprintf("%s: %s", file->library, file->advice);

            tell_once(batch, text);
            free(text);
        }
    }
    vec_free(&unnamed.files);
}

static void tell_notices(struct batch *batch)
{
    const struct model *model = &batch->model;
    char *shortfall = model->interval_total && !batch->sink.run.written
                          ? screen_shortfall(batch->config, &model->catalog)
                          : NULL;

    for (int topic = 0; topic < NOTICE_TOPIC_COUNT; topic++)
        if (model->notices[topic])
            tell_once(batch, model->notices[topic]);
    if (shortfall)
        tell_once(batch, shortfall);
    free(shortfall);
}

static void finish(struct batch *batch)
{
    if (!batch->is_finishing)
        batch->feed->finish(batch->feed);
    batch->is_finishing = true;
}

static size_t unwritten(const struct batch *batch)
{
    return (size_t)(batch->model.interval_total - batch->sink.run.written);
}

static void note_layers(struct batch *batch, const struct interval *interval)
{
    vec_each (sample, &interval->samples)
        if (sample->layer < LAYER_COUNT)
            batch->has_layer[sample->layer] = true;
}

static void apply(struct batch *batch, struct update *update)
{
    struct model *model = &batch->model;
    uint64_t limit = batch->config->interval_limit;

    /* Intervals past -n still bring names for the earlier ones. */
    if (limit && model->interval_total >= limit) {
        interval_free(update->interval);
        update->interval = NULL;
    }
    if (update->interval)
        note_layers(batch, update->interval);
    model->spared = unwritten(batch) + 1;
    model_apply(model, update);
    if (limit && model->interval_total >= limit && !model->has_ended)
        finish(batch);
    tell_notices(batch);
}

static int write_named(struct batch *batch, struct error *error)
{
    struct model *model = &batch->model;

    while (unwritten(batch)) {
        struct span next = {history_last(&model->history, unwritten(batch)).items, 1};
        struct scope scope = {model, next, &batch->config->focus};

        if (batch->sink.writer->interval && !model->has_ended && !batch->is_over &&
            !catalog_has_names(&model->catalog, next.items[0]))
            break;
        if (sink_interval(&batch->sink, &scope, error) < 0)
            return -1;
        if (model->keeps_all)
            continue;
        tell_advice(batch, &scope);
        /* Only the interval just written is still wanted, for the runs that go on from it. */
        history_replace(&model->history, 0, model->history.intervals.count - unwritten(batch) - 1,
                        NULL);
    }
    return 0;
}

/* A file always has more, so the request to quit is looked for between its intervals too. */
static void poll_for(struct batch *batch, int timeout_ms)
{
    struct pollfd fds[] = {
        {.fd = batch->is_finishing ? -1 : batch->config->quit_fd, .events = POLLIN},
        {.fd = batch->feed->fd, .events = POLLIN},
        {.fd = batch->deadline_fd, .events = POLLIN},
    };

    if (poll(fds, LENGTH(fds), batch->feed->fd < 0 ? 0 : timeout_ms) > 0 && fds[0].revents)
        finish(batch);
    batch->is_late = fds[2].revents;
}

/* Why the run has none of the stacks that were asked for, or NULL. */
static const char *missing_stacks(const struct batch *batch)
{
    const struct focus *focus = &batch->config->focus;
    const bool *has = batch->has_layer;

    if (focus->weighting == WEIGH_BRANCHES || focus->weighting == WEIGH_MISPREDICTS)
        return has[LAYER_BRANCH] ? NULL : "no branch records were taken";
    if (focus->frames == FRAMES_PYTHON && !has[LAYER_PYTHON])
        return "no Python frames were found; --frames native shows any program's stacks";
    if (batch->model.keeps_all && !has[LAYER_CPU] && !has[LAYER_WAIT] && !has[LAYER_PYTHON])
        return "no samples were taken, so there are no stacks to write";
    return NULL;
}

/* What the output itself cannot say. */
static void tell_shortfalls(struct batch *batch, const struct scope *whole)
{
    const struct model *model = &batch->model;
    int64_t health[HEALTH_VALUE_COUNT];

    tell_notices(batch);
    if (!model->has_ended)
        tell_once(batch, "ended by a signal before all was read, so some functions may lack names");
    /* For a file, that is the reader's to say. */
    if (batch->feed->is_live && missing_stacks(batch))
        tell_once(batch, missing_stacks(batch));
    if (!model->keeps_all)
        return;
    tell_advice(batch, whole);
    /* A whole-run format has no place for the health figures. */
    span_health(whole->span, health);
    if (health[HEALTH_LOST] > 0)
        fprintf(stderr, "pmutop: %" PRId64 " records were lost; a lower -F loses fewer\n",
                health[HEALTH_LOST]);
}

int batch_run(struct batch *batch, struct feed *feed, struct error *error)
{
    struct model *model = &batch->model;

    batch->feed = feed;
    while (!model->has_ended) {
        struct update *update = feed->next(feed);

        if (!update && batch->is_late)
            break;
        if (!update) {
            poll_for(batch, -1);
            continue;
        }
        if (update->interval && !update->ends)
            poll_for(batch, 0);
        apply(batch, update);
        if (write_named(batch, error) < 0)
            return -1;
    }
    batch->is_over = true;
    if (write_named(batch, error) < 0)
        return -1;

    struct scope whole = {model, history_all(&model->history), &batch->config->focus};

    if ((model->interval_total || !model->failure) && sink_end(&batch->sink, &whole, error) < 0)
        return -1;
    batch->is_written = true;
    tell_shortfalls(batch, &whole);
    return model->failure ? error_set(error, "%s", model->failure) : 0;
}
