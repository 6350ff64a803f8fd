/* The colours. All are middle tones, which read on dark and on light terminals alike. */
#pragma once

#include "model/catalog.h"
#include "ui/widgets/canvas.h"

#define STYLE_PLAIN ((struct style){0})
#define STYLE_STRONG ((struct style){.attributes = BOLD})
#define STYLE_FAINT ((struct style){.color = 244})
#define STYLE_FRAME ((struct style){.color = 242})
#define STYLE_ACCENT ((struct style){.color = 32})
#define STYLE_TITLE ((struct style){.color = 32, .attributes = BOLD})
#define STYLE_KEY ((struct style){.color = 166, .attributes = BOLD})
#define STYLE_GOOD ((struct style){.color = 35})
#define STYLE_WARNING ((struct style){.color = 172})
#define STYLE_BAD ((struct style){.color = 167, .attributes = BOLD})
#define STYLE_KERNEL ((struct style){.color = 134})
#define STYLE_CURSOR ((struct style){.color = 231, .background = 24})
#define STYLE_MATCH ((struct style){.color = 16, .background = 220, .attributes = UNDERLINE})

/* From green at 0 to red at 1. */
struct style theme_heat(double fraction);

/* By what the code is: kernel, JIT, Python, a wait, a mark, or without a symbol. */
struct style theme_function(const struct function *function);
