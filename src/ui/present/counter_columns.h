/* The columns that threads and CPUs share: a counter screen's metrics, and the events after -e. */
#pragma once

#include "ui/present/columns.h"

void columns_add_counters(struct columns *columns, const struct catalog *catalog,
                          struct counter_choice choice);
