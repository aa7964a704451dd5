/* docs/training.md gives these choices as tables, with the losses that they reach. */
#include "train/recipe.h"

#include "core/sizes.h"
#include "models/description.h"
#include "models/families/family.h"
#include "models/gpt.h"
#include "models/network.h"

#include <inttypes.h>
#include <math.h>

const char *const mgpt_preset_names[] = {"quick", "standard", "best", NULL};

static const uint64_t most_steps = (uint64_t)1 << 32;

enum {
    LONGEST_NEW_CONTEXT = 2048, /* A new model's context holds its longest example, up to this many tokens. */
    TUNING_CONTEXT = 128,       /* The window for fine-tuning on plain text. */
    TUNING_EPOCHS = 3,          /* Fine-tuning makes no more passes than this, except over a small set of examples, */
    SMALL_SET_EPOCHS = 12,      /* which gets up to this many */
    SMALL_SET_STEPS = 100       /* in order to reach this many steps. */
};

typedef struct preset {
    double flops;       /* The budget of arithmetic for a million tokens of text. */
    double epochs;      /* The most passes that a new GPT makes. */
    uint64_t mlp_steps; /* The steps of a new MLP. */
    /* The steps that fine-tuning may take whatever the budget, on plain text and on examples. */
    double text_steps, example_steps;
} preset;

static const preset presets[] = {
    [MGPT_PRESET_QUICK] = {2.6e11, 12, 1000, 20, 20},
    [MGPT_PRESET_STANDARD] = {1.05e13, 24, 3000, 100, 300},
    [MGPT_PRESET_BEST] = {8e13, 48, 100000, 1000, 3000},
};

/* The GPT to train with at least `flops` of arithmetic on at least `tokens` of text. */
typedef struct shape {
    double flops, tokens;
    size_t width, blocks, context, batch_tokens;
    double muon_rate;
} shape;

static const shape shapes[] = {
    {0, 0, 48, 2, 32, 1024, 0.045},         {7e11, 1e4, 64, 2, 64, 1536, 0.03},
    {2e12, 5e4, 64, 4, 64, 2048, 0.03},     {6e12, 2e5, 96, 4, 128, 2048, 0.025},
    {3e13, 5e5, 128, 4, 256, 4096, 0.02},   {1.5e14, 3e6, 192, 6, 256, 8192, 0.015},
    {6e14, 1e7, 256, 6, 256, 16384, 0.012},
};

static double clamp(double value, double low, double high) { return fmin(fmax(value, low), high); }

/* More text earns more work, but far less than in proportion: up to ten times as much. */
static double budget_of(const mgpt_training_settings *settings, const mgpt_corpus *corpus) {
    return presets[settings->preset].flops * clamp(sqrt((double)corpus->info.training_tokens / 1e6), 1, 10);
}

static const shape *shape_for(const mgpt_training_settings *settings, const mgpt_corpus *corpus) {
    const shape *chosen = shapes + sizeof shapes / sizeof *shapes - 1;
    while (chosen->flops > budget_of(settings, corpus) || chosen->tokens > (double)corpus->info.training_tokens)
        chosen--;
    return chosen;
}

/* A context that was left to the recipe fits the examples, or shrinks until the text has several windows. */
static size_t fitted_context(const mgpt_corpus *corpus, size_t usual, size_t most) {
    if (corpus->info.format != MGPT_CORPUS_TEXT) return size_min(corpus->info.longest_example, most);
    return size_min(usual, size_max(corpus->info.training_tokens / 8, 1));
}

/* The budget divided by a step's cost, raised to `least` steps, but within `epochs` passes. */
static uint64_t steps_for(const mgpt_training_settings *settings, const mgpt_corpus *corpus, double epochs,
                          double least) {
    const mgi_workload work = mgi_workload_of(settings, corpus);
    const double affordable = fmax(budget_of(settings, corpus) / work.step_flops, least);
    const double steps = fmin(affordable, epochs * work.pass_steps);
    return (uint64_t)fmax(10 * round(steps / 10), 20);
}

static void default_schedule(mgpt_training_settings *settings, double warmup_share, double decay_share) {
    if (settings->optimizer.schedule.steps) return;
    settings->optimizer.schedule = (mgpt_schedule){.warmup_steps = (uint64_t)(warmup_share * (double)settings->steps),
                                                   .steps = settings->steps,
                                                   .decay = MGPT_DECAY_LINEAR,
                                                   .decay_share = decay_share};
}

/* ---- A new GPT ---- */

static mgpt_status shape_gpt(mgpt_training_settings *settings, const mgpt_corpus *corpus, const shape *usual) {
    mgpt_gpt_options *gpt = &settings->model.gpt;
    MGPT_REQUIRE(gpt->lora.rank == 0, "LoRA adapts a model that is already trained; give one to start from");
    /* A width that was left to the recipe grows until the given heads have an even size. */
    const size_t unit = gpt->head_size ? 1 : 2 * size_min(size_max(gpt->heads, 1), MGPT_MAX_SIZE);
    mgi_default_size(&gpt->width, size_round_up(usual->width, unit));
    mgi_default_size(&gpt->blocks, usual->blocks);
    mgi_default_size(&gpt->context, fitted_context(corpus, usual->context, LONGEST_NEW_CONTEXT));
    mgi_default_size(&gpt->vocabulary, corpus->info.vocabulary);
    MGPT_TRY(mgi_description_fill_defaults(&settings->model));
    MGPT_TRY(mgi_corpus_check_size(corpus, gpt->context));

    if (!settings->optimizer.type)
        settings->optimizer.type = mgi_family_of(gpt)->starts_as_identity ? mgpt_muon() : mgpt_adam();
    if (!settings->batch) {
        settings->batch = 1;
        const double tokens = clamp((double)corpus->info.training_tokens / 32, 256, (double)usual->batch_tokens);
        const double windows = tokens * (double)settings->accumulate / mgi_workload_of(settings, corpus).step_tokens;
        /* A multiple of 4 shares out evenly over the usual counts of threads. */
        settings->batch = 4 * (size_t)fmax(1, round(windows / 4));
    }
    return MGPT_OK;
}

static void tune_gpt_optimizer(mgpt_training_settings *settings, const shape *usual, double decay_share) {
    mgpt_optimizer_options *optimizer = &settings->optimizer;
    const mgpt_gpt_options *gpt = &settings->model.gpt;
    const bool unit_embeddings = mgi_gpt_has_unit_embeddings(gpt);
    if (optimizer->type == mgpt_muon()) {
        mgi_default_real(&optimizer->learning_rate, usual->muon_rate);
        mgi_default_real(&optimizer->embedding_rate, (unit_embeddings ? 3 : 0.17) * optimizer->learning_rate);
        mgi_default_real(&optimizer->head_rate, 0.17 * optimizer->learning_rate);
        mgi_default_real(&optimizer->vector_rate, 0.17 * optimizer->learning_rate);
        default_schedule(settings, 0, decay_share);
        return;
    }
    if (optimizer->type == mgpt_adam()) {
        mgi_default_real(&optimizer->learning_rate, fmin(0.3 / (double)gpt->width, 0.006));
        if (unit_embeddings) mgi_default_real(&optimizer->embedding_rate, 10 * optimizer->learning_rate);
        mgi_default_real(&optimizer->beta2, 0.99);
        mgi_default_real(&optimizer->weight_decay, 0.1);
    }
    if (optimizer->type == mgpt_sgd()) mgi_default_real(&optimizer->learning_rate, 0.1);
    mgi_default_real(&optimizer->clip_norm, 1);
    default_schedule(settings, 0.05, decay_share);
}

static mgpt_status complete_gpt(mgpt_training_settings *settings, const mgpt_corpus *corpus) {
    const bool dropout_given = settings->model.gpt.dropout != 0;
    const shape *usual = shape_for(settings, corpus);
    MGPT_TRY(shape_gpt(settings, corpus, usual));
    if (!settings->steps) settings->steps = steps_for(settings, corpus, presets[settings->preset].epochs, 300);

    /* Text that is seen only a few times needs nothing to stop the model from learning it by heart. */
    const double epochs = mgi_workload_of(settings, corpus).epochs;
    const double restraint = round(5 * clamp(log2(epochs / 4), 0, 4)) / 100;
    if (!dropout_given) settings->model.gpt.dropout = restraint;
    if (settings->optimizer.type == mgpt_muon())
        mgi_default_real(&settings->optimizer.weight_decay, fmax(restraint, 0.02));
    /* A short run gains most from a high rate, and a long one from settling. */
    tune_gpt_optimizer(settings, usual, settings->steps < 800 ? 0.5 : epochs < 8 ? 0.7 : 1);
    return MGPT_OK;
}

/* ---- A new MLP, and the bigram ---- */

static mgpt_status complete_mlp(mgpt_training_settings *settings, const mgpt_corpus *corpus) {
    mgpt_mlp_options *mlp = &settings->model.mlp;
    if (corpus->info.format == MGPT_CORPUS_TEXT) mgi_default_size(&mlp->context, fitted_context(corpus, 8, 8));
    mgi_default_size(&mlp->vocabulary, corpus->info.vocabulary);
    MGPT_TRY(mgi_description_fill_defaults(&settings->model));
    MGPT_TRY(mgi_corpus_check_size(corpus, mlp->context));

    mgi_default_size(&settings->batch, 32);
    if (!settings->steps) settings->steps = presets[settings->preset].mlp_steps;
    if (!settings->optimizer.type) settings->optimizer.type = mgpt_adam();
    mgi_default_real(&settings->optimizer.weight_decay, 1e-4);
    if (settings->preset == MGPT_PRESET_BEST || settings->optimizer.type == mgpt_muon())
        default_schedule(settings, 0, 0.7);
    return MGPT_OK;
}

static mgpt_status complete_bigram(mgpt_training_settings *settings) {
    settings->steps = settings->batch = settings->accumulate = settings->eval_every = 1;
    settings->optimizer = (mgpt_optimizer_options){0};
    return mgi_description_fill_defaults(&settings->model);
}

/* ---- Fine-tuning ---- */

static mgpt_status describe_tuned(mgpt_description *model, const mgpt_corpus *corpus, const mgpt_description *base) {
    MGPT_REQUIRE(base->kind != MGPT_BIGRAM, "a bigram is counted, so it cannot be fine-tuned; count a new one");
    MGPT_REQUIRE(base->kind == MGPT_GPT || model->gpt.lora.rank == 0, "LoRA is for a GPT, but this model is an MLP");
    const mgpt_description given = *model;
    model->lines = false;
    model->gpt.context = 0;
    model->gpt.dropout = model->mlp.dropout = 0;
    model->gpt.lora = (mgpt_lora_options){0};
    MGPT_TRY(mgi_match_descriptions(*model, base, "the model to fine-tune"));

    *model = *base;
    model->lines = given.lines;
    model->pairs = given.pairs;
    /* A character tokenizer may have grown. */
    size_t *vocabulary = base->kind == MGPT_GPT ? &model->gpt.vocabulary : &model->mlp.vocabulary;
    *vocabulary = size_max(*vocabulary, corpus->info.vocabulary);
    if (given.gpt.dropout != 0) model->gpt.dropout = given.gpt.dropout;
    if (given.mlp.dropout != 0) model->mlp.dropout = given.mlp.dropout;
    model->gpt.lora = given.gpt.lora;
    model->gpt.context = given.gpt.context;
    mgi_default_size(&model->gpt.context,
                     size_min(base->gpt.context, fitted_context(corpus, TUNING_CONTEXT, SIZE_MAX)));
    MGPT_REQUIRE(base->kind != MGPT_GPT || model->gpt.context <= base->gpt.context,
                 "context is %zu, but the model to fine-tune has only %zu", model->gpt.context, base->gpt.context);
    return mgi_description_fill_defaults(model);
}

/* Every example is seen, unless the preset is the quick one, and a small set is seen several times. */
static uint64_t tuning_steps(const mgpt_training_settings *settings, const mgpt_corpus *corpus) {
    const preset *chosen = &presets[settings->preset];
    if (!corpus->info.examples) return steps_for(settings, corpus, TUNING_EPOCHS, chosen->text_steps);
    const double budgeted = (double)steps_for(settings, corpus, TUNING_EPOCHS, chosen->example_steps);
    if (settings->preset == MGPT_PRESET_QUICK) return (uint64_t)budgeted;
    const double pass = mgi_workload_of(settings, corpus).pass_steps;
    return (uint64_t)ceil(fmax(fmax(budgeted, pass), fmin(SMALL_SET_STEPS, SMALL_SET_EPOCHS * pass)));
}

static mgpt_status complete_tuning(mgpt_training_settings *settings, const mgpt_corpus *corpus,
                                   const mgpt_description *base) {
    MGPT_TRY(describe_tuned(&settings->model, corpus, base));
    MGPT_TRY(mgi_corpus_check_size(corpus, mgi_description_context(&settings->model)));

    mgpt_optimizer_options *optimizer = &settings->optimizer;
    const bool gpt = base->kind == MGPT_GPT;
    if (!optimizer->type) optimizer->type = mgpt_adam();
    mgi_default_size(&settings->batch, gpt && corpus->info.format != MGPT_CORPUS_LINES ? 4 : 32);
    if (!settings->steps) settings->steps = tuning_steps(settings, corpus);

    /* The rate is 1e-4 at a width of 768. Adapters start from zero, and need ten times that. */
    const double rate = gpt ? fmin(0.0768 / (double)base->gpt.width, 1e-3) : 3e-4;
    const bool large_steps = settings->model.gpt.lora.rank || optimizer->type != mgpt_adam();
    mgi_default_real(&optimizer->learning_rate, large_steps ? 10 * rate : rate);
    if (optimizer->type == mgpt_muon()) {
        mgi_default_real(&optimizer->embedding_rate, rate);
        mgi_default_real(&optimizer->head_rate, rate);
        mgi_default_real(&optimizer->vector_rate, rate);
    }
    mgi_default_real(&optimizer->clip_norm, 1);
    default_schedule(settings, 0.05, 0.5);
    return MGPT_OK;
}

mgpt_status mgi_recipe_start(mgpt_training_settings *settings) {
    if (!settings->preset) settings->preset = MGPT_PRESET_STANDARD;
    mgi_default_size(&settings->accumulate, 1);
    MGPT_REQUIRE((unsigned)settings->preset <= MGPT_PRESET_BEST,
                 "preset is %d, but must be MGPT_PRESET_QUICK, MGPT_PRESET_STANDARD or MGPT_PRESET_BEST",
                 (int)settings->preset);
    MGPT_REQUIRE(settings->steps <= most_steps, "steps is %" PRIu64 ", but must be at most %" PRIu64, settings->steps,
                 most_steps);
    return MGPT_OK;
}

mgpt_status mgi_recipe_complete(mgpt_training_settings *settings, const mgpt_corpus *corpus,
                                const mgpt_description *base) {
    MGPT_TRY(mgi_recipe_start(settings));
    /* The sizes below are fitted to the text, so there must be some. */
    const size_t context = settings->model.kind == MGPT_MLP ? settings->model.mlp.context : settings->model.gpt.context;
    MGPT_TRY(mgi_corpus_check_size(corpus, size_min(size_max(context, 1), MGPT_MAX_SIZE)));

    if (base) {
        MGPT_TRY(complete_tuning(settings, corpus, base));
    } else if (settings->model.kind == MGPT_BIGRAM) {
        MGPT_TRY(complete_bigram(settings));
    } else {
        MGPT_TRY(settings->model.kind == MGPT_MLP ? complete_mlp(settings, corpus) : complete_gpt(settings, corpus));
    }
    if (!settings->eval_every) {
        const size_t checks = mgi_affordable_checks(settings, corpus);
        settings->eval_every = (settings->steps + checks - 1) / checks;
    }
    return MGPT_OK;
}
