/* Tells the code that only carries a wait out from the code that asked for it. */
#pragma once

#include "model/catalog.h"

bool is_wait_wrapper(const struct function *function);
