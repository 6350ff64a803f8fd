/* Polls the Python frames of running CPython threads, as LAYER_PYTHON samples. Live only. */
#pragma once

#include "collect/samplers/sampler.h"

extern const struct sampler_ops python_sampler;
