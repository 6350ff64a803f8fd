/* Time for which a summed figure was not measured. */
#pragma once

#include "model/catalog.h"
#include "model/interval.h"

/*
 * A sum cannot tell a MISSING part from zero. So the time that lacks a value is put in a field of
 * its own, which adds up beside it. Doing so twice changes nothing.
 */
void interval_note_gaps(struct interval *interval, const struct catalog *catalog);

/* The part of a stretch in which a thread lived. `exit_ns` may be MISSING. */
int64_t thread_alive_ns(const struct thread *thread, int64_t exit_ns, uint64_t from_ns,
                        uint64_t to_ns);
