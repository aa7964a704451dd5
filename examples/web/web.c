/* What the web page calls: one training job, run a little at a time so that the worker can answer in between.
 * Files are in Emscripten's file system, which is in the tab's memory. */
#include <minigpt/minigpt.h>

#include <math.h>

/* The page reads this as an array, in this order. */
typedef struct figures {
    double parameters, bigram_loss, step, steps, train_loss, val_loss, validated, finished;
} figures;

static mgpt_context *context;
static mgpt_training *job;
static mgpt_generation *sample;
static figures latest;
static double pause_at;

static bool note_progress(void *user, const mgpt_progress *progress) {
    (void)user;
    latest.step = (double)progress->step;
    latest.train_loss = progress->train_loss;
    latest.val_loss = progress->val_loss;
    latest.validated = progress->validated;
    return !progress->validated && mgpt_seconds() < pause_at;
}

mgpt_status web_start(const char *path, mgpt_network_kind kind, mgpt_preset preset, bool lines) {
    if (!context) MGPT_TRY(mgpt_context_create(NULL, &context));
    const mgpt_source source = {.path = path};
    /* The page has no way to name a format, so even a table is text. A quick run would validate only a few times, which
     * makes a poor curve. */
    const mgpt_training_settings settings = {.format = lines ? MGPT_CORPUS_LINES : MGPT_CORPUS_TEXT,
                                             .preset = preset,
                                             .model = {.kind = kind, .lines = lines},
                                             .eval_every = preset == MGPT_PRESET_QUICK ? 50 : 0};
    const mgpt_training_options options = {.sources = &source, .settings = settings, .progress = note_progress};
    /* The last model stays until there is a new one. */
    mgpt_training *next = NULL;
    MGPT_TRY(mgpt_training_create(context, &options, &next));
    mgpt_training_destroy(job);
    job = next;

    const mgpt_training_plan *plan = mgpt_training_get_plan(job);
    latest = (figures){.parameters = (double)plan->parameters,
                       .steps = (double)plan->settings.steps,
                       .train_loss = NAN,
                       .val_loss = NAN};
    return mgpt_corpus_bigram_loss(plan->corpus, &latest.bigram_loss);
}

/* Trains until the next validation, or for about this long. */
mgpt_status web_train(double seconds) {
    pause_at = mgpt_seconds() + seconds;
    mgpt_training_report report;
    MGPT_TRY(mgpt_training_run(job, &report));
    latest.finished = !report.stopped;
    if (!report.stopped) latest.val_loss = report.val_loss;
    return MGPT_OK;
}

const figures *web_figures(void) { return &latest; }

/* Text from the best weights so far, valid until the next call. NULL is a failure. */
const char *web_sample(size_t length, uint32_t seed) {
    mgpt_free(sample);
    sample = NULL;
    const mgpt_generate_options options = {.length = length, .seed = seed, .sampling.temperature = 0.8};
    return mgpt_generate(mgpt_training_get_plan(job)->model, &options, &sample) == MGPT_OK ? sample->text : NULL;
}

mgpt_status web_save(const char *path) {
    return mgpt_language_model_save(mgpt_training_get_plan(job)->model, path, NULL);
}
