/* Writes perf.data files that this machine's hardware could not. */
#pragma once

#include "model/recording/payload.h"

#include <linux/perf_event.h>

#define PERF_FILE_PID 100

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})

/* A zeroed one is empty. Event number N, from 1, has the id N. */
struct perf_file {
    VEC(struct perf_event_attr) events;
    struct bytes records;
    struct bytes features[32];
};

/* Adds what every sample here has: IDENTIFIER, IP, TID, TIME, CPU and PERIOD. */
void perf_file_event(struct perf_file *file, struct perf_event_attr attr);

void perf_file_record(struct perf_file *file, uint32_t type, const void *body, size_t size);

/* A record of the kernel's, to which the fields that end it are added. */
void perf_file_note(struct perf_file *file, uint32_t type, uint16_t misc, uint64_t time_ms,
                    const void *body, size_t size);

/* Maps 0x1000 bytes of a file. */
void perf_file_map(struct perf_file *file, uint64_t time_ms, uint64_t address, const char *path);

/* A sample in user space with a period of 1000. `rest` is what follows the period. */
void perf_file_sample(struct perf_file *file, uint64_t id, uint64_t time_ms, uint64_t ip,
                      const void *rest, size_t size);

void perf_file_feature_number(struct perf_file *file, int feature, uint32_t number);
void perf_file_feature_string(struct perf_file *file, int feature, const char *text);

/* The whole file, in either form. */
struct bytes perf_file_bytes(const struct perf_file *file, bool is_pipe_form);
void perf_file_fini(struct perf_file *file);
