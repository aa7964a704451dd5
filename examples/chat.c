/* Talks with a chat model, one line for each turn. The line "/undo" takes the last turn back.
 *
 *     chat MODEL [SYSTEM PROMPT]
 *
 * The reply comes one token for each call, so a game could take one in each frame. */
#include <minigpt/minigpt.h>

#include <stdio.h>
#include <string.h>

static mgpt_status print_reply(mgpt_conversation *conversation, const char *line, uint64_t seed) {
    const mgpt_generate_options options = {.prompt = line, .seed = seed, .sampling = {.temperature = 0.3}};
    MGPT_TRY(mgpt_conversation_begin(conversation, &options));
    mgpt_session *session = mgpt_conversation_get_info(conversation).session;
    while (mgpt_session_is_writing(session)) {
        mgpt_bytes piece;
        MGPT_TRY(mgpt_session_step(session, &piece));
        fwrite(piece.data, 1, piece.size, stdout);
        fflush(stdout);
    }
    puts(mgpt_session_text(session).ending == MGPT_ENDED_BY_LENGTH ? " [cut short]" : "");
    return MGPT_OK;
}

static mgpt_status talk(mgpt_conversation *conversation) {
    static char line[1 << 16];
    for (uint64_t turn = 0; fgets(line, sizeof line, stdin); turn++) {
        MGPT_REQUIRE(strlen(line) < sizeof line - 1, "a line may have at most %zu bytes", sizeof line - 3);
        line[strcspn(line, "\r\n")] = '\0';
        const size_t messages = mgpt_conversation_get_info(conversation).count;
        if (strcmp(line, "/undo") == 0) {
            if (messages >= 2) MGPT_TRY(mgpt_conversation_rewind(conversation, messages - 2));
        } else if (*line) {
            MGPT_TRY(print_reply(conversation, line, turn));
        }
    }
    return MGPT_OK;
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fputs("usage: chat MODEL [SYSTEM PROMPT]\n", stderr);
        return 2;
    }
    const mgpt_conversation_options options = {.system = argv[2]};
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_conversation *conversation = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_language_model_open(context, argv[1], NULL, &model);
    if (status == MGPT_OK) status = mgpt_conversation_create(model, &options, &conversation);
    if (status == MGPT_OK) status = talk(conversation);
    if (status != MGPT_OK) fprintf(stderr, "chat: %s\n", mgpt_last_error());
    mgpt_conversation_destroy(conversation);
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status != MGPT_OK;
}
