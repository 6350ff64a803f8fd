#include "ui/batch/batch.h"

#include "model/profile.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

struct batch {
    const struct ui_config *config;
};

struct batch *batch_open(const struct ui_config *config, struct error *error)
{
    if (config->format && strcmp(config->format, "folded") != 0) {
        error_usage(error, "unknown format '%s'; use folded", config->format);
        return NULL;
    }
    return xmemdup(&(struct batch){config}, sizeof(struct batch));
}

void batch_close(struct batch *batch)
{
    free(batch);
}

static void write_chain(const struct profile *profile, uint32_t node)
{
    if (profile->nodes.items[node].parent) {
        write_chain(profile, profile->nodes.items[node].parent);
        putchar(';');
    }
    fputs(profile_function(profile, node)->name, stdout);
}

int batch_run(struct batch *batch, struct feed *feed, struct error *error)
{
    struct pollfd fds[] = {{feed->fd, POLLIN, 0}, {batch->config->quit_fd, POLLIN, 0}};
    struct model model;
    struct profile profile;
    struct chain_list chains;

    model_init(&model);
    while (!model.has_ended) {
        struct update *update = feed->next(feed);

        if (update) {
            model_apply(&model, update);
        } else if (poll(fds, 2, -1) > 0 && fds[1].revents) {
            feed->finish(feed);
            fds[1].fd = -1;
        }
    }
    profile_query(&profile,
                  &(struct scope){&model, history_all(&model.history), &batch->config->focus});
    chains_of(&chains, &profile, SIZE_MAX);
    vec_each (node, &chains.nodes) {
        write_chain(&profile, *node);
        printf(" %" PRIu64 "\n", profile.nodes.items[*node].self.weight);
    }

    int result = model.failure ? error_set(error, "%s", model.failure) : 0;

    vec_free(&chains.nodes);
    profile_fini(&profile);
    model_fini(&model);
    return result;
}
