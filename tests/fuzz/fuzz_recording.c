/*
 * The input is a byte of options and then payloads, each after its length in two bytes. They are
 * given right checksums, so that what lies behind those is reached. An odd first byte instead has
 * the input read as it is, after a file header.
 */
#include "base/clock.h"
#include "fuzz/fuzz.h"
#include "model/recording/block.h"
#include "support/replayed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes file = {0};
    struct model model;

    if (!size)
        return 0;
    recording_begin(&file, RECORDING_VERSION);
    if (data[0] & 1)
        bytes_add(&file, data + 1, size - 1);
    for (size_t at = 3, length; !(data[0] & 1) && at <= size; at += length + 2) {
        length = data[at - 2] | (size_t)data[at - 1] << 8;
        recording_add_payload(&file, data + at, length < size - at ? length : size - at);
    }
    replay_bytes(&model, file.data.items, file.data.count,
                 &(struct file_config){
                     .interval_ns = data[0] & 2 ? 2 * NS_PER_S : 0,
                     .from_ns = data[0] & 4 ? NS_PER_S : 0,
                     .events = data[0] & 8 ? "cpu-clock" : NULL,
                     .focus = &(struct focus){0},
                 });
    query_everything(&model);
    model_fini(&model);
    vec_free(&file.data);
    return 0;
}
