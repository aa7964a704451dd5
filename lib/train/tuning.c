#include "train/tuning.h"

/* Adapters leave the tables of tokens frozen, but the rows of new tokens have everything to learn. */
static mgpt_status thaw_token_tables(mgpt_model *network) {
    const mgpt_model_info info = mgpt_model_get_info(network);
    for (mgpt_parameter index = 1; index <= info.parameter_count; index++) {
        const mgpt_parameter_info parameter = mgpt_model_parameter(network, index);
        const bool is_table = parameter.role == MGPT_ROLE_EMBEDDING || parameter.role == MGPT_ROLE_HEAD;
        if (is_table && parameter.weight.rows == info.input.symbols) {
            MGPT_TRY(mgpt_model_freeze(network, parameter.name, false));
        }
    }
    return MGPT_OK;
}

mgpt_status mgi_tuning_begin(mgi_tuning *tuning, mgpt_language_model *model, const mgpt_description *description,
                             mgpt_tokenizer **tokenizer, uint64_t seed) {
    const mgpt_description *base = &tuning->original.description;
    *tuning = (mgi_tuning){.model = model, .original = *model};
    const bool grows =
        description->gpt.vocabulary != base->gpt.vocabulary || description->mlp.vocabulary != base->mlp.vocabulary;
    if (grows || description->gpt.lora.rank || base->gpt.lora.rank || description->gpt.dropout != base->gpt.dropout ||
        description->mlp.dropout != base->mlp.dropout) {
        MGPT_TRY(mgi_language_model_rebuild(&tuning->original, description, seed, &model->network));
    }
    tuning->thaws_tokens = grows;
    if (grows) MGPT_TRY(thaw_token_tables(model->network));
    model->description = *description;
    if (*tokenizer) {
        mgpt_tokenizer_info before, after;
        mgpt_tokenizer_get_info(model->tokenizer, &before);
        mgpt_tokenizer_get_info(*tokenizer, &after);
        /* An end-of-text token that the tokenizer has gained also stands before a text, in place of a newline. */
        if (after.end_of_text != before.end_of_text) model->start_token = after.end_of_text;
        model->tokenizer = *tokenizer;
        *tokenizer = NULL;
    }
    return MGPT_OK;
}

void mgi_tuning_end(mgi_tuning *tuning, bool keep) {
    mgpt_language_model *model = tuning->model, *original = &tuning->original;
    if (!model) return;
    if (model->tokenizer != original->tokenizer) mgpt_tokenizer_destroy(keep ? original->tokenizer : model->tokenizer);
    if (model->network != original->network) {
        if (keep) mgi_language_model_adopt(original, &model->description, model->network);
        if (!keep) mgpt_model_destroy(model->network);
    }
    if (!keep) *model = *original;
    tuning->model = NULL;
}
