/* The symbolizer on files that a test maps by hand, so that chosen addresses are asked about. */
#pragma once

#include "collect/dso/maps.h"
#include "collect/symbols/symbolizer.h"

struct mapped {
    struct dsos dsos;
    struct builder builder;
    struct maps maps;
    struct symbolizer *symbolizer;
};

/* Stands for that process; 0 for one that is gone. */
struct mapped *mapped_new(int pid);
void mapped_free(struct mapped *mapped);

/* Maps a whole file of the scratch folder, as the kernel would tell it. Gives where. */
uint64_t mapped_file(struct mapped *mapped, const char *name);

/* Maps code that is in no file. */
void mapped_anonymous(struct mapped *mapped, uint64_t start, uint64_t length);

/* Maps the file, and gives where an address of its own lies; or a symbol that `nm` finds in it. */
uint64_t mapped_address(struct mapped *mapped, const char *name, uint64_t address);
uint64_t mapped_symbol(struct mapped *mapped, const char *name, const char *nm_file,
                       const char *symbol);

/* What these give lasts until the next call. Each waits until the symbolizer has no more to come.
 */
const struct frame_name *mapped_place_name(struct mapped *mapped, struct place place);
const struct frame_name *mapped_name(struct mapped *mapped, uint64_t address);
const struct annotation *mapped_annotation(struct mapped *mapped, uint64_t address);

/* The latest advice on any file, or "". */
const char *mapped_advice(const struct mapped *mapped);

/* A test whose state is a `struct mapped` of a process that is gone. */
int mapped_set_up(void **state);
int mapped_tear_down(void **state);
#define MAPPED_TEST(name) cmocka_unit_test_setup_teardown(name, mapped_set_up, mapped_tear_down)
