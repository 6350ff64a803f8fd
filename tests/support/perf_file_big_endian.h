/* A perf.data as a big-endian machine writes it, spelled out field by field. */
#pragma once

#include "model/recording/payload.h"

/*
 * From the host "mainframe". At 5 s, "ledger" has one sample of 300 page faults at app+0x10, which
 * returns to app+0x21, with raw data and a mispredicted branch from app+0x3 to app+0x4.
 */
struct bytes big_endian_perf_file(bool is_pipe_form);
