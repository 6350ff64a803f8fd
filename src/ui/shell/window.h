/* The stretch of time on screen. */
#pragma once

#include "model/model.h"

#define WINDOW_ALL (UINT64_C(1) << 62)

/* Zeroed, it is the last few seconds, and all of the history once no more is coming. */
struct window {
    uint64_t end_ns;    /* 0 follows the newest interval */
    uint64_t length_ns; /* 0 until the user chooses */
};

struct span window_span(const struct window *window, const struct model *model);
void window_pause(struct window *window, const struct model *model);

/* Moves by its own length. Stepping past the newest interval follows it again. */
void window_step(struct window *window, const struct model *model, bool is_forward);

/* Puts its middle at a moment. */
void window_jump(struct window *window, const struct model *model, uint64_t time_ns);

/* Takes the next length that changes what it covers. */
void window_resize(struct window *window, const struct model *model, bool is_longer);
