/* The choices that a job on labelled rows makes for the settings that were left at zero. docs/classify.md lists them.
 */
#include "core/sizes.h"
#include "models/network.h"
#include "train/labelled/predictor.h"
#include "train/recipe.h"

#include <math.h>

typedef struct recipe {
    size_t batch;
    double passes;                   /* Under the standard preset. */
    double fewest_steps, most_steps; /* These overrule the passes, but every row is seen. */
    double rate, weight_decay;
    uint64_t validations, patience;
} recipe;

static const recipe recipes[] = {
    [MGI_FEATURE_MLP] = {32, 40, 600, 20000, 3e-3, 0.1, 40, 15},
    [MGI_NGRAM_BAG] = {64, 12, 200, 20000, 5e-3, MGPT_ZERO, 12, 4},
    [MGI_FROZEN_BODY] = {64, 16, 300, 20000, 1e-3, 0.01, 20, 6},
    [MGI_TUNED_BODY] = {32, 2, 100, 3000, 1.5e-4, 0.01, 4, 3},
};

/* The quick preset of a pretrained model is the frozen body, so there it scales nothing. */
static const double preset_scales[] = {[MGPT_PRESET_QUICK] = 0.4, [MGPT_PRESET_STANDARD] = 1, [MGPT_PRESET_BEST] = 2};

enum {
    FEWEST_BUCKETS = 1 << 10,
    MOST_BUCKETS = 1 << 18,
    BYTES_FOR_A_BUCKET = 16, /* Most n-grams repeat, so a text needs far fewer embeddings than it has n-grams. */
    MOST_SMALL_PASSES = 20   /* A pretrained body would only learn a tiny set by heart in more. */
};

static mgpt_status size_network(mgpt_training_settings *settings, mgi_labelled_kind kind, size_t text_bytes,
                                const mgpt_description *base) {
    mgpt_description *model = &settings->model;
    MGPT_REQUIRE(base || !model->gpt.lora.rank, "LoRA adapts a model that is already trained; give one to start from");
    if (base) {
        MGPT_REQUIRE(base->kind == MGPT_GPT, "only a GPT or an encoder can be given a new head");
        MGPT_REQUIRE(!base->gpt.lora.rank, "the pretrained model has adapters; merge them first");
        *model = (mgpt_description){MGPT_GPT, .gpt = {.dropout = model->gpt.dropout, .lora = model->gpt.lora}};
        if (kind == MGI_TUNED_BODY) mgi_default_real(&model->gpt.dropout, 0.1);
        return MGPT_OK;
    }
    *model = (mgpt_description){MGPT_MLP, .mlp = model->mlp};
    mgpt_mlp_options *mlp = &model->mlp;
    mgi_default_real(&mlp->dropout, kind == MGI_NGRAM_BAG ? 0.5 : 0.1);
    MGPT_REQUIRE(mlp->dropout > 0 && mlp->dropout < 1, "dropout is %g, but must be at least 0 and below 1",
                 mlp->dropout);
    if (kind == MGI_FEATURE_MLP) {
        mgi_default_size(&mlp->hidden, 96);
        if (!mlp->activation) mlp->activation = MGPT_GELU;
    } else {
        mgi_default_size(&mlp->width, 64);
        mlp->vocabulary = size_min(size_max(text_bytes / BYTES_FOR_A_BUCKET, FEWEST_BUCKETS), MOST_BUCKETS);
    }
    return MGPT_OK;
}

static void tune_optimizer(mgpt_training_settings *settings, mgi_labelled_kind kind, const mgpt_description *base) {
    const recipe *usual = &recipes[kind];
    mgpt_optimizer_options *optimizer = &settings->optimizer;
    if (!optimizer->type) optimizer->type = mgpt_adam();
    if (optimizer->type == mgpt_adam()) {
        /* A step moves a layer's outputs by its rate times its width, so the rates for a pretrained model are those at
         * a width of 384. Adapters start from zero, and need ten times the rate. */
        const double scale = base ? 384 / (double)base->gpt.width : 1;
        mgi_default_real(&optimizer->learning_rate, scale * usual->rate * (settings->model.gpt.lora.rank ? 10 : 1));
        mgi_default_real(&optimizer->weight_decay, usual->weight_decay);
        /* Each n-gram is one of about a hundred in its text's mean, and has to move that much further. */
        if (kind == MGI_NGRAM_BAG) mgi_default_real(&optimizer->embedding_rate, 6 * optimizer->learning_rate);
        /* A head on a tuned body has far fewer steps than one on a frozen body. */
        if (kind == MGI_TUNED_BODY) mgi_default_real(&optimizer->head_rate, 2 * scale * recipes[MGI_FROZEN_BODY].rate);
    }
    if (kind == MGI_TUNED_BODY) mgi_default_real(&optimizer->clip_norm, 1);
    if (optimizer->schedule.steps) return;
    optimizer->schedule = (mgpt_schedule){.warmup_steps = kind == MGI_TUNED_BODY ? settings->steps / 20 : 0,
                                          .steps = settings->steps,
                                          .decay = MGPT_DECAY_LINEAR};
}

mgpt_status mgi_labelled_recipe_complete(mgpt_training_settings *settings, mgi_labelled_kind kind, size_t rows,
                                         size_t text_bytes, const mgpt_description *base) {
    const recipe *usual = &recipes[kind];
    MGPT_TRY(mgi_recipe_start(settings));
    MGPT_TRY(size_network(settings, kind, text_bytes, base));
    mgi_default_size(&settings->batch, size_min(usual->batch, rows));
    MGPT_REQUIRE(size_multiply(settings->batch, settings->accumulate) <= MGPT_MAX_SIZE,
                 "batch × accumulate must be at most %d", MGPT_MAX_SIZE);

    const double pass = (double)rows / (double)(settings->batch * settings->accumulate);
    const double scale = kind == MGI_FROZEN_BODY ? 1 : preset_scales[settings->preset];
    const double fewest =
        kind == MGI_TUNED_BODY ? fmin(usual->fewest_steps, MOST_SMALL_PASSES * pass) : usual->fewest_steps;
    const double steps = scale * fmin(fmax(usual->passes * pass, fewest), usual->most_steps);
    if (!settings->steps) settings->steps = (uint64_t)ceil(fmax(steps, pass));
    if (!settings->eval_every) settings->eval_every = (settings->steps - 1) / usual->validations + 1;
    /* Patience is counted in validations, so it suits only the usual interval between them. */
    const bool usual_interval = settings->eval_every >= settings->steps / usual->validations;
    if (!settings->patience && usual_interval) settings->patience = usual->patience;
    tune_optimizer(settings, kind, base);
    return MGPT_OK;
}

/* A body that does not learn is rounded to 8 bits, in which the CPU multiplies about twice as fast. The predictor keeps
 * those weights, so the head always sees the vectors that it learned from. A body that is tuned keeps its first blocks:
 * they hold what all texts have in common, and a frozen block costs a third as much. */
mgi_body_plan mgi_plan_body(const mgpt_context *context, const mgpt_training_settings *settings, mgi_labelled_kind kind,
                            size_t blocks) {
    mgpt_context_info machine;
    mgpt_context_get_info(context, &machine);
    const bool may_round = machine.runs_on_host && !settings->precision && !machine.precision;
    if (kind == MGI_FROZEN_BODY) return (mgi_body_plan){blocks, may_round ? MGPT_Q8_0 : MGPT_F32};
    if (settings->model.gpt.lora.rank) return (mgi_body_plan){blocks, MGPT_F32};
    return (mgi_body_plan){settings->preset == MGPT_PRESET_BEST ? 0 : blocks / 2, MGPT_F32};
}
