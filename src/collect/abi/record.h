/* Decodes the kernel's perf records. A pure function of bytes, none of which are trusted. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Since Linux 6.19. A chain that ends in the mark and a cookie goes on in such a record. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* The parts of a perf_event_attr that shape its records. */
struct record_layout {
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t user_regs_mask;
    uint64_t branch_sample_type;
    bool sample_id_all;
    bool has_build_ids; /* the misc bit alone may be left over from another listener */
    bool is_swapped;    /* of the other byte order, but for the header; arrays stay so */
};

struct record_layout record_layout_of(const struct perf_event_attr *attr);

/* Pointers are into the record, and NULL for what it does not have. */
struct record_sample {
    uint64_t ip;
    uint64_t period;
    const uint64_t *read; /* as read_format lays it out */
    size_t read_words;
    const uint64_t *chain; /* with PERF_CONTEXT_ marks */
    size_t chain_length;
    const struct perf_branch_entry *branches; /* newest first */
    size_t branch_count;
    uint64_t regs_abi;
    uint64_t regs_mask;
    const uint64_t *regs; /* one for each bit of the mask */
    const uint8_t *stack; /* from the user stack pointer up */
    size_t stack_size;    /* what was copied */
    size_t stack_room;    /* what was asked for */
};

struct record_mmap {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    uint32_t major; /* the device and inode are 0 if there is a build id, or the record is old */
    uint32_t minor;
    uint64_t inode;
    uint64_t inode_generation;
    const uint8_t *build_id;
    size_t build_id_size;
    bool is_executable;
    const char *path;
};

struct record {
    uint32_t type; /* PERF_RECORD_; an MMAP2 is given as an MMAP */
    uint16_t misc;
    int32_t pid; /* -1 where the record does not say */
    int32_t tid;
    int32_t cpu;
    uint64_t time_ns;
    uint64_t id;
    union {
        struct record_sample sample;
        struct record_mmap mmap;
        const char *comm;
        struct {
            int32_t pid;
            int32_t tid;
        } other; /* FORK: the creator. EXIT: the parent. SWITCH_CPU_WIDE: the next or previous */
        uint64_t lost;
        struct {
            uint64_t cookie;
            const uint64_t *chain; /* user frames, without a mark */
            size_t chain_length;
        } deferred;
    };
};

/*
 * `header` is 8-aligned, with header->size bytes behind it. False if they do not fit the layout.
 * A type that it does not know gives only the common fields.
 */
bool record_decode(struct record *record, const struct record_layout *layout,
                   const struct perf_event_header *header);
