/*
 * Source lines and annotation for what a file names, from the binaries on this machine that have
 * the recorded build ids. For the thread that uses the feed; no call waits.
 */
#pragma once

#include "model/feed.h"

struct local_code;

struct local_code *local_code_new(void);
void local_code_free(struct local_code *code); /* takes NULL too */

/* Polls readable when there may be an answer. */
int local_code_fd(const struct local_code *code);

/* Learns the files and frames of an update on its way to the model. */
void local_code_note(struct local_code *code, const struct update *update);

void local_code_request(struct local_code *code, const struct collect_request *request);

/* An update with names or an annotation, or NULL. */
struct update *local_code_answer(struct local_code *code);
