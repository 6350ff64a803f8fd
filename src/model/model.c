#include "model/model.h"

#include "base/text.h"
#include "model/budget.h"
#include "model/deep_stacks.h"
#include "model/gaps.h"

void model_init(struct model *model)
{
    *model = (struct model){
        .budget_bytes = MODEL_DEFAULT_BUDGET,
        .spared = 1,
        .importer.bounds_deep_stacks = true,
        .machine = xcalloc(1, sizeof *model->machine),
    };
    catalog_init(&model->catalog);
}

void model_init_for_output(struct model *model, size_t budget_bytes)
{
    model_init(model);
    model->budget_bytes = budget_bytes;
    model->importer.bounds_deep_stacks = false;
}

void model_fini(struct model *model)
{
    catalog_fini(&model->catalog);
    history_fini(&model->history);
    importer_fini(&model->importer);
    interval_free(model->baseline);
    machine_free(model->machine);
    annotation_free(model->annotation);
    for (int topic = 0; topic < NOTICE_TOPIC_COUNT; topic++)
        free(model->notices[topic]);
    free(model->failure);
}

/* Like text_clean(), but keeps line ends. Consumes `text` as scratch. */
static char *clean_lines(char *text)
{
    if (!text)
        return NULL;

    char *clean = xmalloc(strlen(text) + 1);
    char *out = clean;

    for (char *line; (line = strsep(&text, "\n"));) {
        char *clean_line = text_clean(line);

        out = stpcpy(stpcpy(out, clean_line), text ? "\n" : "");
        free(clean_line);
    }
    return clean;
}

static void take_state(struct model *model, struct update *update)
{
    if (update->machine) {
        machine_free(model->machine);
        model->machine = machine_copy(update->machine);
    }
    vec_each (notice, &update->notices) {
        if ((unsigned)notice->topic < NOTICE_TOPIC_COUNT) {
            free(model->notices[notice->topic]);
            model->notices[notice->topic] = clean_lines(notice->text);
        }
    }
    if (update->annotation) {
        annotation_free(model->annotation);
        model->annotation = update->annotation;
        update->annotation = NULL;
    }
    model->has_ended |= update->ends;
    if (update->failure && !model->failure)
        model->failure = clean_lines(update->failure);
}

/* It joins the notice on the input, and stays when the producer changes that. */
static void tell_of_shortened_stacks(struct model *model)
{
    char *text = model->notices[NOTICE_INPUT];

    if (!model->has_shortened_stacks || (text && strstr(text, deep_stacks_notice)))
        return;
    model->notices[NOTICE_INPUT] =
        xasprintf("%s%s%s", text ? text : "",
                  text && *text && text[strlen(text) - 1] != '\n' ? "\n" : "", deep_stacks_notice);
    free(text);
}

int model_apply(struct model *model, struct update *update)
{
    const char *fault =
        model->failure ? NULL : importer_apply(&model->importer, &model->catalog, update);
    int result = model->failure || fault ? -1 : 0;

    model->version++;
    if (result == 0) {
        take_state(model, update);
        if (update->interval) {
            interval_note_gaps(update->interval, &model->catalog);
            model->has_shortened_stacks |= update->interval->health[HEALTH_STACKS_SHORTENED] > 0;
            model->exits += interval_exits(update->interval);
            history_add(&model->history, update->interval);
            update->interval = NULL;
            model->interval_total++;
        }
        tell_of_shortened_stacks(model);
        budget_keep(model);
    } else if (fault) {
        char *name = text_clean(model->input ? model->input : "the data");

        model->failure = xasprintf("%s is damaged: it has %s", name, fault);
        model->has_ended = true;
        free(name);
    }
    update_free(update);
    return result;
}

void model_set_baseline(struct model *model, struct span span)
{
    struct interval *baseline = span.count ? span_merge(span) : NULL;

    interval_free(model->baseline);
    model->baseline = baseline;
    model->version++;
}

struct span model_baseline(const struct model *model)
{
    return (struct span){&model->baseline, model->baseline ? 1 : 0};
}
