#include "files.h"

#include "system.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

mgpt_output_rules cli_output_rules(const cli_call *call) {
    return (mgpt_output_rules){.overwrite = cli_given(call, "force"),
                               .inputs = call->inputs.items,
                               .input_count = call->inputs.count,
                               .remedy = "--force replaces it"};
}

mgpt_status cli_claim_output(const cli_call *call, const char *path, const mgpt_output_rules *rules) {
    const mgpt_output_rules chosen = rules ? *rules : cli_output_rules(call);
    cli_claims *claims = call->claims;
    MGPT_REQUIRE(claims->count < CLI_MAX_CLAIMS, "a command writes at most %d files", CLI_MAX_CLAIMS);
    MGPT_REQUIRE(!call->json || !cli_is_standard_output(path),
                 "%s is standard output, where --json prints too; leave out --json, or give another path", path);
    for (size_t i = 0; i < claims->count; i++) {
        MGPT_REQUIRE(!mgpt_path_is_same(path, claims->paths[i]), "%s is named for two outputs; give each its own path",
                     path);
    }
    MGPT_TRY(mgpt_claim_create(call->context, path, &chosen, &claims->held[claims->count]));
    claims->paths[claims->count++] = path;
    return MGPT_OK;
}

mgpt_status cli_claim_picture(const cli_call *call, const char *path) {
    MGPT_REQUIRE(cli_has_suffix(path, ".svg"), "a plot is an SVG file, but '%s' does not end in .svg", path);
    mgpt_output_rules rules = cli_output_rules(call);
    rules.signature = CLI_PICTURE_SIGNATURE;
    return cli_claim_output(call, path, &rules);
}

bool cli_has_suffix(const char *path, const char *suffix) {
    if (strlen(path) < strlen(suffix)) return false;
    for (path += strlen(path) - strlen(suffix); *path; path++, suffix++) {
        if (tolower((unsigned char)*path) != tolower((unsigned char)*suffix)) return false;
    }
    return true;
}

mgpt_status cli_print_to_file(mgpt_context *context, const char *path, void (*print)(FILE *file, const void *user),
                              const void *user) {
    size_t size = 0;
    char *text = cli_print_to_memory(print, user, &size);
    if (!text) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for the contents of %s", path);
    const mgpt_status status = mgpt_write_file(context, path, text, size);
    free(text);
    return status;
}
