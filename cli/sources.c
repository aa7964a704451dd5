#include "sources.h"

#include "input.h"

#include <minigpt/io.h>

#include <stdio.h>
#include <string.h>

static mgpt_status expand_folders(mgpt_context *context, cli_texts paths, cli_sources *sources) {
    mgpt_source *given = mgpt_allocate(context, paths.count, sizeof *given);
    if (!given) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < paths.count; i++) given[i].path = paths.items[i];
    const mgpt_status status = mgpt_sources_expand(context, given, paths.count, &sources->items, &sources->count);
    mgpt_free(given);
    return status;
}

mgpt_status cli_gather_sources(const cli_call *call, cli_texts paths, cli_sources *sources) {
    *sources = (cli_sources){0};
    MGPT_TRY(expand_folders(call->context, paths, sources));
    for (size_t i = 0; i < sources->count; i++) {
        const char *path = sources->items[i].path;
        char *text = NULL;
        size_t size = 0;
        /* A pipe can be read only once, and `compare` reads its sources three times. */
        const bool streamed = strcmp(path, "-") == 0 || mgpt_path_get_kind(path) == MGPT_PATH_OTHER;
        if (call->encoding || streamed) MGPT_TRY(cli_read_all(call->context, path, call->encoding, &text, &size));
        sources->items[i] = (mgpt_source){cli_input_name(path), text, size};
    }
    return MGPT_OK;
}

void cli_release_sources(cli_sources *sources) {
    for (size_t i = 0; i < sources->count; i++) mgpt_free((void *)sources->items[i].text);
    mgpt_free(sources->items);
    *sources = (cli_sources){0};
}

mgpt_status cli_explain_text(mgpt_status status) {
    if (status == MGPT_ERROR_ARGUMENT) return MGPT_ERROR_FORMAT;
    return status == MGPT_ERROR_FORMAT ? cli_suggest_encoding() : status;
}

static bool is_in_another_encoding(mgpt_context *context, const mgpt_source *source) {
    char *read = NULL;
    size_t size = source->size;
    if (!source->text && cli_read_all(context, source->path, NULL, &read, &size) != MGPT_OK) return false;
    const bool other = cli_check_text(source->text ? source->text : read, size) != MGPT_OK;
    mgpt_free(read);
    return other;
}

bool cli_blames_encoding(mgpt_context *context, const mgpt_source *sources, size_t count, mgpt_status status) {
    if (status != MGPT_ERROR_FORMAT) return false;
    char message[MGPT_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", mgpt_last_error());
    size_t index = 0;
    while (index < count && !is_in_another_encoding(context, &sources[index])) index++;
    mgpt_set_error("%s", message);
    return index < count;
}

mgpt_status cli_explain_sources(mgpt_context *context, const mgpt_source *sources, size_t count, mgpt_status status) {
    return cli_blames_encoding(context, sources, count, status) ? cli_explain_text(status) : status;
}

/* One block holds the pointers and then the names. */
mgpt_status cli_split_columns(mgpt_context *context, const char *list, mgpt_names *names) {
    const size_t size = strlen(list) + 1;
    const char **items = mgpt_allocate(context, size, sizeof *items + 1);
    if (!items) return MGPT_ERROR_MEMORY;
    *names = (mgpt_names){items, 0};
    for (char *name = memcpy(items + size, list, size), *next = NULL; name; name = next) {
        name += strspn(name, " ");
        size_t length = strcspn(name, ",");
        next = name[length] ? name + length + 1 : NULL;
        while (length > 0 && name[length - 1] == ' ') length--;
        MGPT_REQUIRE(length > 0, "--columns '%s' has an empty name", list);
        name[length] = '\0';
        items[names->count++] = name;
    }
    return MGPT_OK;
}
