/* Checks on the callers in folded output. */
#pragma once

/* Runs `pmutop OPTIONS --format folded -- COMMAND` at 999 Hz, and gives its output. */
const char *folded_run(const char *options, const char *command);

/* Fails unless `leaf` has a tenth of the weight, and `percent` of that is on lines with `path`. */
void check_under(const char *folded, const char *leaf, const char *path, double percent);

/* Fails unless so many percent of the weight are on stacks that are neither truncated nor joined.
 */
void check_whole(const char *folded, double percent);
