/* Reads a file of either kind to its end, on the calling thread. */
#pragma once

#include "collect/replay/input.h"
#include "collect/replay/range_filter.h"

/* Every outcome is an update. The last one ends, and has the failure if there was one. */
void read_updates(struct input *input, const struct file_config *config, struct receiver receiver);

/* The readers, called once input_peek() has shown their magic. 0, or -1 with the error set. */
int read_recording(struct input *input, struct range_filter *filter, struct error *error);
int read_perf_data(struct input *input, struct range_filter *filter, struct error *error);

/* For them: says where a file that was cut short ends. The caller frees it. */
char *describe_truncation(const struct input *input, const struct range_filter *filter);
