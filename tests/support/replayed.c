#include "support/replayed.h"

#include "collect/replay/readers.h"
#include "model/query/call_tree.h"
#include "model/query/compare.h"
#include "model/query/series.h"
#include "model/recording/block.h"
#include "support/memory_file.h"
#include "support/shell.h"
#include "support/test.h"
#include "ui/output/sink.h"

#include <stdio.h>
#include <unistd.h>

void recording_begin(struct bytes *file, uint32_t version)
{
    vec_resize(&file->data, RECORDING_HEADER_SIZE);
    recording_header_write(file->data.items, version);
}

void recording_add_payload(struct bytes *file, const void *payload, size_t size)
{
    struct block_codec codec = {0};

    bytes_add(&codec.payload, payload, size);
    block_pack(&codec);
    bytes_add(file, codec.block.data.items, codec.block.data.count);
    block_codec_fini(&codec);
}

void recording_add(struct bytes *file, struct update *update)
{
    struct bytes payload = {0};

    payload_encode(&payload, update);
    recording_add_payload(file, payload.data.items, payload.data.count);
    vec_free(&payload.data);
    update_free(update);
}

static bool apply(void *model, struct update *update)
{
    return model_apply(model, update) == 0;
}

void replay_bytes(struct model *model, const void *bytes, size_t size,
                  const struct file_config *config)
{
    struct input input = {.name = "FILE",
                          .fd = memory_file(size ? bytes : "", size),
                          .stop_fd = -1,
                          .is_regular = true,
                          .size = size};

    lseek(input.fd, 0, SEEK_SET);
    model_init(model);
    model->keeps_all = true;
    read_updates(&input, config ? config : &(struct file_config){0},
                 (struct receiver){apply, model});
    input_close(&input);
}

char *model_as(struct model *model, const struct focus *focus, const char *extension)
{
    char *path = xasprintf("%s/model%s", scratch_dir(), extension);
    struct scope scope = {model, history_all(&model->history), focus};
    struct screens screens;
    struct error error;
    char *text = NULL;

    screens_init(&screens);
    require(save_scope(path, &scope, &(struct ui_config){.screens = &screens, .writes_args = true},
                       &error) == 0,
            "%s", error.text);

    FILE *file = must(fopen(path, "r"));

    if (getdelim(&text, &(size_t){0}, '\0', file) < 0)
        *(char *)must(text) = '\0';
    fclose(file);
    unlink(path);
    screens_fini(&screens);
    free(path);
    return text;
}

static void query_tables(const struct scope *scope)
{
    float values[16];

    for (enum task_grouping grouping = 0; grouping < TASK_GROUPING_COUNT; grouping++) {
        struct task_table table;

        tasks_query(&table, scope, grouping);
        tasks_find_hot_functions(&table, scope);
        if (table.rows.count)
            series_of_tasks(scope, grouping, &table.rows.items[0].key, 1, LENGTH(values), values);
        task_table_fini(&table);
    }
    for (enum cpu_grouping grouping = 0; grouping < CPU_GROUPING_COUNT; grouping++) {
        struct cpu_table table;

        cpus_query(&table, scope, grouping);
        if (table.rows.count)
            series_of_cpus(scope, grouping, &(uint64_t){(uint32_t)table.rows.items[0].group}, 1,
                           LENGTH(values), values);
        cpu_table_fini(&table);
    }
    series_of_focus(scope, LENGTH(values), values);
}

static void query_stacks(const struct scope *scope)
{
    struct profile profile;
    struct call_tree inverted = {.profile = &profile, .old = &profile, .is_inverted = true};
    struct chain_pairs changes;

    profile_query(&profile, scope);
    call_tree_init(&inverted);
    for (uint32_t id = 0; id < inverted.nodes.count; id++)
        free(call_children(&inverted, id, call_by_name));
    chains_compare(&changes, &profile, &profile, 0);
    for (enum function_grouping grouping = 0; grouping < FUNCTION_GROUPING_COUNT; grouping++) {
        struct function_table table;

        functions_query(&table, scope, &profile, grouping);
        if (grouping == BY_FUNCTION)
            functions_find_runs(&table, scope);
        vec_free(&table.rows);
    }
    vec_free(&changes.rows);
    call_tree_fini(&inverted);
    profile_fini(&profile);
}

void query_everything(struct model *model)
{
    struct focus focus = {.shows_idle = true, .frames = FRAMES_BY_PROCESS};
    struct scope scope = {model, history_all(&model->history), &focus};

    query_tables(&scope);
    for (; focus.weighting <= WEIGH_MISPREDICTS; focus.weighting++) {
        focus.folds_kernel = focus.folds_idle_waits = !focus.folds_kernel;
        query_stacks(&scope);
    }
    focus.weighting = WEIGH_ON_CPU;
    model_set_baseline(model, scope.span);
    scope.span = model_baseline(model);
    query_tables(&scope);
}
