/* The table reader, whole and as a live stream. The first byte chooses the options. */
#include "series/memory_table.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static mgpt_context *context;
    static const char *const names[] = {"a", "2"};
    if (!context && mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context) != MGPT_OK) abort();
    if (size == 0) return 0;
    const cli_table_options options = {.live = data[0] & 1,
                                       .oldest_first = data[0] & 1,
                                       .dates = data[0] >> 1 & 3,
                                       .decimal = (data[0] >> 3 & 3) % 3,
                                       .wanted = {names, data[0] & 128 ? 2 : 0}};
    memory_table input = {(const char *)data + 1, size - 1, .piece = 61};
    if (read_memory_table(context, options, &input) == MGPT_OK) {
        char label[CLI_DATE_SIZE];
        for (int i = 0; i < 3; i++) cli_next_label(&input.history, label);
        if (input.history.rows == 0 || input.history.channels == 0) abort();
        for (size_t i = 0; i < input.history.rows * input.history.channels; i++) {
            if (fabs(input.history.values[i]) > MGPT_MAX_READING) abort();
        }
    }
    close_memory_table(&input);
    return 0;
}
