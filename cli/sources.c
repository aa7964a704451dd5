#include "sources.h"

#include "input.h"

#include <minigpt/io.h>

#include <string.h>

mgpt_status cli_gather_sources(const cli_call *call, cli_texts paths, cli_sources *sources) {
    *sources = (cli_sources){mgpt_allocate(call->context, paths.count, sizeof *sources->items), 0};
    if (!sources->items) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        char *text = NULL;
        size_t size = 0;
        /* A pipe can be read only once, and `compare` reads its sources three times. */
        const bool streamed = strcmp(path, "-") == 0 || mgpt_path_get_kind(path) == MGPT_PATH_OTHER;
        if (call->encoding || streamed) MGPT_TRY(cli_read_all(call->context, path, call->encoding, &text, &size));
        sources->items[sources->count++] = (mgpt_source){cli_input_name(path), text, size};
    }
    return MGPT_OK;
}

void cli_release_sources(cli_sources *sources) {
    for (size_t i = 0; i < sources->count; i++) mgpt_free((void *)sources->items[i].text);
    mgpt_free(sources->items);
    *sources = (cli_sources){0};
}

mgpt_status cli_explain_text(mgpt_status status) {
    if (status == MGPT_ERROR_ARGUMENT && strstr(mgpt_last_error(), "is not in the model's vocabulary"))
        return MGPT_ERROR_FORMAT;
    if (status != MGPT_ERROR_FORMAT || !strstr(mgpt_last_error(), "UTF-")) return status;
    return MGPT_FAIL(status, "%s; name its encoding with --encoding, such as latin1, windows-1251 or utf-16",
                     mgpt_last_error());
}
