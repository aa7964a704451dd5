/* The loss of a language model on a corpus. */
#include "train/evaluate.h"

#include "core/checks.h"
#include "core/sizes.h"
#include "models/language_model.h"
#include "models/network.h"

#include <string.h>

enum {
    LONGEST_USUAL_WINDOW = 1024, /* Attention over a whole context of 8,192 or more is slow, and tells little more. */
    ROW_WINDOW = 64,             /* An MLP has no sequences, so its window is only a run of predictions. */
    ROWS_AT_ONCE = 16384,        /* So many rows are laid out at a time, which keeps every thread busy. */
    LARGE_MODEL = 1 << 23,       /* From so many weights on, fewer go together, so that a stop comes soon. */
    LARGE_MODEL_ROWS = 2048,
    ROWS_IN_A_PASS = 1024
};

mgi_batcher mgi_scoring_batcher(const mgpt_language_model *model, const mgpt_corpus *corpus, size_t gpt_context) {
    const bool gpt = model->description.kind == MGPT_GPT;
    const size_t longest = corpus->info.format == MGPT_CORPUS_TEXT ? corpus->info.tokens : corpus->info.longest_example;
    const size_t length = size_max(size_min(gpt ? gpt_context : ROW_WINDOW, longest), 1);
    const size_t rows = mgpt_model_get_info(model->network).weights < LARGE_MODEL ? ROWS_AT_ONCE : LARGE_MODEL_ROWS;
    return (mgi_batcher){.corpus = corpus,
                         .capacity = size_max(rows / length, 2),
                         .length = length,
                         .row_context = gpt ? 0 : mgi_description_context(&model->description),
                         .start_token = model->start_token};
}

mgpt_status mgi_score_sweep(mgi_batcher *batcher, mgpt_trainer *trainer, mgi_sweep sweep, mgpt_scoring_callback watch,
                            void *user, mgpt_loss_total *total) {
    while (mgi_batcher_next(batcher, &sweep)) {
        MGPT_TRY(mgpt_trainer_evaluate(trainer, &batcher->batch, total));
        if (sweep.share < 1 && watch && !watch(user, sweep.share)) break;
    }
    return MGPT_OK;
}

static mgpt_status check_same_tokenizer(const mgpt_language_model *model, const mgpt_corpus *corpus) {
    if (model->tokenizer == corpus->info.tokenizer) return MGPT_OK;
    char *ours = NULL, *theirs = NULL;
    mgpt_status status = mgpt_tokenizer_to_json(model->tokenizer, &ours);
    if (status == MGPT_OK) status = mgpt_tokenizer_to_json(corpus->info.tokenizer, &theirs);
    if (status == MGPT_OK && strcmp(ours, theirs) != 0) {
        status = MGPT_FAIL(MGPT_ERROR_ARGUMENT, "%s was read with another tokenizer; give its corpus the model's",
                           corpus->name);
    }
    mgpt_free(theirs);
    mgpt_free(ours);
    return status;
}

mgpt_status mgpt_language_model_evaluate(const mgpt_language_model *model, const mgpt_corpus *corpus,
                                         const mgpt_evaluation_options *options, mgpt_loss_total *total) {
    MGPT_REQUIRE(model && corpus && total, "model, corpus or total is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_TRY(mgi_check_predicts_tokens(&model->description));
    MGPT_TRY(check_same_tokenizer(model, corpus));
    mgpt_evaluation_options chosen = options ? *options : (mgpt_evaluation_options){0};
    const bool gpt = model->description.kind == MGPT_GPT;
    const size_t context = mgi_description_context(&model->description);
    const bool may_shorten = gpt && corpus->info.format == MGPT_CORPUS_TEXT;
    mgi_default_size(&chosen.context, may_shorten ? size_min(context, LONGEST_USUAL_WINDOW) : context);
    MGPT_REQUIRE(gpt || chosen.context == context, "context is %zu, but this model always sees %zu; leave it unset",
                 chosen.context, context);
    /* With rotary positions, attention's window simply slides along a longer one. */
    MGPT_REQUIRE(chosen.context <= context || model->description.gpt.positions != MGPT_POSITIONS_LEARNED,
                 "context is %zu, but the model has only %zu positions", chosen.context, context);

    const mgi_part_of_corpus part = chosen.validation_only ? MGI_VALIDATION_PART : MGI_WHOLE_CORPUS;
    if (mgi_span_count(corpus, part) == 0) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has nothing to score%s: a loss needs 2 tokens or 1 example",
                         corpus->name, chosen.validation_only ? " in the part that validates" : "");
    }

    mgi_batcher batcher = mgi_scoring_batcher(model, corpus, chosen.context);
    const mgi_sweep sweep = {.part = part, .stride = 1};
    const size_t length = gpt ? batcher.length : 1;
    const mgpt_trainer_options trainer_options = {.loss = MGPT_CROSS_ENTROPY,
                                                  .sequences = size_max(ROWS_IN_A_PASS / length, 1),
                                                  .length = length,
                                                  .evaluate_only = true};
    mgpt_trainer *trainer = NULL;
    mgpt_loss_total scored = {0};
    mgpt_status status = mgi_batcher_allocate(&batcher);
    if (status == MGPT_OK) status = mgpt_trainer_create(model->network, &trainer_options, &trainer);
    if (status == MGPT_OK) status = mgi_score_sweep(&batcher, trainer, sweep, chosen.scoring, chosen.user, &scored);
    mgpt_trainer_destroy(trainer);
    mgi_batcher_free(&batcher);
    if (status == MGPT_OK) *total = scored;
    return status;
}
