/* What a perf.data says about itself: its events, its machine and its build ids. */
#pragma once

#include "base/cpu_set.h"
#include "base/map.h"
#include "collect/abi/record.h"
#include "collect/replay/input.h"
#include "model/machine.h"

#define PERF_EVENT_LIMIT 16384
#define PERF_SECTION_LIMIT ((size_t)64 << 20)
#define BUILD_ID_SIZE 20

/* The kinds of record that perf itself writes, above the kernel's. */
enum tool_record {
    TOOL_ATTR = 64,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID = 67,
    TOOL_FINISHED_ROUND = 68,
    TOOL_ID_INDEX = 69,
    TOOL_AUXTRACE = 71,
    TOOL_THREAD_MAP = 73,
    TOOL_STAT = 76,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_COMPRESSED_PADDED = 83,
};

struct recorded_event {
    struct perf_event_attr attr;
    struct record_layout layout;
    char *name; /* NULL if the file gives none */
};

struct recorded_build_id {
    char *path;
    uint8_t id[BUILD_ID_SIZE];
    size_t size;
};

/* A zeroed one is ready. */
struct perf_header {
    bool is_pipe_form; /* all that follows comes as records */
    bool is_swapped;   /* of the other byte order */
    uint64_t data_offset;
    uint64_t data_size; /* 0 if perf did not finish the file */
    bool lacks_features;

    VEC(struct recorded_event) events;
    struct map event_by_id; /* the index plus one */
    struct map cpu_by_id;
    VEC(struct recorded_build_id) build_ids;

    struct machine machine;
    struct cpu_set watched_cpus; /* those known to have been */
    bool is_whole_machine;
    bool is_folder_index; /* the samples are in other files */
    char *release;        /* of the kernel; or NULL */
    char *arch;           /* as uname gives it; or NULL */
    uint64_t wall_offset_ns;
};

/* Reads all but the records. A pipe that brings the file form is read to its end. 0 or -1. */
int perf_header_read(struct perf_header *header, struct input *input, struct error *error);
void perf_header_fini(struct perf_header *header);

/* Takes in a record of perf's own, at any alignment. False if it is damaged. */
bool perf_header_note(struct perf_header *header, uint32_t type, const uint8_t *bytes, size_t size);

/* The index of the event that shaped a record of the kernel's, or -1. */
int perf_header_event_of(const struct perf_header *header, const struct perf_event_header *record);
