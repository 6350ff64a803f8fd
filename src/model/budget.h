/* Keeps a model's memory bounded, giving up what is oldest and least missed first. */
#pragma once

#include "model/model.h"

/*
 * Old intervals lose their detail, then merge, then count their brief threads by name, and at last
 * go, unless the model keeps all. Only that last step changes a total.
 */
void budget_keep(struct model *model);

/* Rebuilds the catalog with only what is still referred to. */
void model_compact(struct model *model);
