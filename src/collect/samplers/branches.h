/* A sample's branch records, live or from a file, as streams and mispredictions. */
#pragma once

#include "collect/samplers/sampler.h"

extern const struct sampler_ops branches_sampler;
