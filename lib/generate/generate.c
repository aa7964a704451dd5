/* Continuing one prompt, any number of times. */
#include "core/checks.h"
#include "generate/batch.h"
#include "generate/prompt.h"

/* Several texts start from copies of one session, so the prompt is prefilled once however many there are. */
static mgpt_status copy_prompt(void *prompt, mgpt_session *session, size_t index, mgpt_generate_options *options) {
    (void)index, (void)options;
    MGPT_TRY(mgpt_session_prefill(prompt, SIZE_MAX, NULL));
    return mgpt_session_copy(prompt, session);
}

/* One text is prefilled in its own session, so that the prompt's KV cache is not held twice. */
static mgpt_status take_prompt(void *prompt, mgpt_session *session, size_t index, mgpt_generate_options *options) {
    (void)index, (void)options;
    return mgpt_session_copy(prompt, session);
}

mgpt_status mgpt_generate(const mgpt_language_model *model, const mgpt_generate_options *options,
                          mgpt_generation **texts) {
    MGPT_REQUIRE(model, "the model is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgi_batch_request request = {.model = model};
    if (options) request.options = *options;
    if (request.options.count == 0) request.options.count = 1;
    request.session.threads = request.options.threads;

    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    const char *text = request.options.prompt ? request.options.prompt : "";
    const size_t size = mgi_healed_size(&info, text);
    request.options.prompt = text + size; /* Each text begins with what is left: nothing, or the space to heal. */

    mgpt_session *prompt = NULL;
    MGPT_TRY(mgpt_session_create(model, &request.session, &prompt));
    mgpt_status status = mgi_in_prompt(mgpt_session_add_text(prompt, text, size, request.options.literal));
    request.prompt_tokens = mgpt_session_get_info(prompt).tokens;
    request.prepare = request.options.count > 1 ? copy_prompt : take_prompt;
    request.user = prompt;
    if (status == MGPT_OK) status = mgi_write_texts(&request, texts);
    mgpt_session_destroy(prompt);
    return status;
}
