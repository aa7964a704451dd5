/* Counts the arithmetic of a training job, and shares it out between steps, validations and saves. */
#include "core/sizes.h"
#include "train/recipe.h"

#include <math.h>

enum {
    MLP_EXAMPLE_WINDOW = 256,
    MOST_CHECKS = 20,
    CHECK_TOKENS = 16384,        /* Enough for a check to rank two sets of weights. */
    VALIDATION_TOKENS = 1 << 20, /* So many settle a loss to about 0.002. */
    SAVE_TOKENS = 32768 /* Training on so many takes about twenty times as long as saving, whatever the size. */
};

/* A check is a validation in mid-run. All of them together may add this share to the training's work. */
static const double check_share = 0.03;
/* The last validation scores only a sample if it would pass both this share of the work and this much arithmetic. */
static const double final_share = 0.25, validation_flops = 3e13;

static size_t window_length_of(const mgpt_description *model, const mgpt_corpus_info *corpus) {
    if (corpus->format == MGPT_CORPUS_TEXT) return model->kind == MGPT_GPT ? model->gpt.context : 1;
    return size_min(corpus->longest_example, model->kind == MGPT_GPT ? model->gpt.context : MLP_EXAMPLE_WINDOW);
}

/* Five Newton-Schulz iterations, of three products each. */
static double muon_flops(double rows, double cols) {
    const double side = fmin(rows, cols);
    return 5 * (4 * side * rows * cols + 2 * side * side * side);
}

/* The arithmetic of one token's forward pass, and of one update by Muon. */
typedef struct cost {
    double forward, muon;
} cost;

static cost gpt_cost(const mgpt_gpt_options *gpt, double length) {
    const double width = (double)gpt->width, hidden = (double)gpt->hidden;
    const double queries = (double)gpt->heads * (double)gpt->head_size;
    const double keys = (double)gpt->kv_heads * (double)gpt->head_size;
    const double sides[] = {queries + 2 * keys, queries,
                            mgpt_activation_is_gated(gpt->activation) ? 2 * hidden : hidden, hidden};
    cost block = {.forward = 2 * length * queries};
    for (size_t matrix = 0; matrix < 4; matrix++) {
        block.forward += 2 * width * sides[matrix];
        block.muon += gpt->lora.rank ? 0 : muon_flops(width, sides[matrix]);
    }
    const double blocks = (double)gpt->blocks;
    return (cost){blocks * block.forward + 2 * width * (double)gpt->vocabulary, blocks * block.muon};
}

static cost cost_of(const mgpt_description *model, size_t vocabulary, double length) {
    if (model->kind == MGPT_GPT) return gpt_cost(&model->gpt, length);
    if (model->kind == MGPT_BIGRAM) return (cost){.forward = (double)vocabulary};
    const double inputs = (double)model->mlp.context * (double)model->mlp.width, hidden = (double)model->mlp.hidden;
    return (cost){2 * hidden * (inputs + (double)vocabulary), muon_flops(inputs, hidden)};
}

static size_t stride_for(double tokens, double most) { return (size_t)fmax(1, ceil(tokens / most)); }

mgi_workload mgi_workload_of(const mgpt_training_settings *settings, const mgpt_corpus *corpus) {
    const mgpt_corpus_info *info = &corpus->info;
    mgi_workload work = {.window_length = window_length_of(&settings->model, info)};
    const double mean_example = info->examples ? (double)info->tokens / (double)info->examples : INFINITY;
    const double length = fmin((double)work.window_length, mean_example), steps = (double)settings->steps;
    const cost each = cost_of(&settings->model, info->vocabulary, length);

    /* The backward pass is twice the forward one, or as much again if the weights are frozen. */
    work.step_tokens = (double)settings->batch * (double)settings->accumulate * length;
    work.step_flops = work.step_tokens * each.forward * (settings->model.gpt.lora.rank ? 2 : 3);
    if (settings->optimizer.type == mgpt_muon()) work.step_flops += each.muon;
    const double training_examples = (double)(info->examples - info->validation_examples);
    work.pass_steps = info->examples ? training_examples / (double)settings->batch / (double)settings->accumulate
                                     : (double)info->training_tokens / work.step_tokens;
    work.epochs = settings->model.kind == MGPT_BIGRAM ? 1 : steps / work.pass_steps;
    work.save_every = (uint64_t)ceil(fmax(MGI_SAVE_FLOPS / work.step_flops, SAVE_TOKENS / work.step_tokens));

    const double held_out = (double)(info->tokens - info->training_tokens), flops = steps * work.step_flops;
    const double least = fmin(VALIDATION_TOKENS, validation_flops / each.forward);
    work.final_stride = work.check_stride = stride_for(held_out, fmax(final_share * flops / each.forward, least));
    if (settings->eval_every && settings->eval_every < settings->steps) {
        const double affordable = check_share * work.step_flops * (double)settings->eval_every / each.forward;
        work.check_stride = size_max(stride_for(held_out, fmax(affordable, CHECK_TOKENS)), work.final_stride);
    }
    return work;
}

size_t mgi_affordable_checks(const mgpt_training_settings *settings, const mgpt_corpus *corpus) {
    const mgi_workload work = mgi_workload_of(settings, corpus);
    const double tokens = fmin((double)size_max(corpus->info.tokens - corpus->info.training_tokens, 1), CHECK_TOKENS);
    /* From the second pass on, a model can overfit, and then the checks choose its weights. */
    const double checks = 3 * check_share * (double)settings->steps * work.step_tokens / tokens;
    return (size_t)fmin(fmax(checks, fmax(1, work.epochs)), MOST_CHECKS);
}
