/* Adds formats, named events, tracepoints and topology to the tree of fake_sysfs.h. */
#pragma once

#include "support/fake_sysfs.h"

#define FAKE_PMUS "bus/event_source/devices/"
#define FAKE_CPUS "devices/system/cpu/"

/* Writes a line to a file of the tree, making the folders above it. */
void fake_sysfs_put(const char *text, const char *path_format, ...) PRINTF_LIKE(2);

/* As fake_sysfs_pmu(), with x86's formats. */
void fake_sysfs_core_pmu(const char *name, unsigned type, const char *cpus);
