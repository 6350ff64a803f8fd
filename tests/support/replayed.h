/* Recordings and perf.data files in memory, and the models that they give. */
#pragma once

#include "collect/replay/file_config.h"
#include "model/recording/payload.h"

/* A recording's header, and a block for each payload. The checksums are right. */
void recording_begin(struct bytes *file, uint32_t version);
void recording_add_payload(struct bytes *file, const void *payload, size_t size);

/* Takes the update. */
void recording_add(struct bytes *file, struct update *update);

/* Initialises the model, and reads the bytes into it as "FILE". `config` may be NULL. */
void replay_bytes(struct model *model, const void *bytes, size_t size,
                  const struct file_config *config);

/* All of the model that is in focus, in the format of a file's extension. The caller frees it. */
char *model_as(struct model *model, const struct focus *focus, const char *extension);

/* Runs every query, and drops the answers. */
void query_everything(struct model *model);
