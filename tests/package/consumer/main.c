/* The main job, as another project does it, in C or in C++: trains on a text, saves, loads and generates. */
#include <minigpt/minigpt.h>

#include <stdio.h>

static mgpt_source source;
static mgpt_training_options training;
static mgpt_generate_options generation;

static mgpt_status learn_and_recite(mgpt_context *context, const char *path, mgpt_language_model **model) {
    static char text[4000];
    for (size_t i = 0; i < sizeof text; i++) text[i] = "one two six "[i % 12];
    source.text = text;
    source.size = sizeof text;
    training.sources = &source;
    training.settings.steps = 300;
    training.settings.batch = 8;
    training.settings.model.gpt.context = 8;
    training.settings.model.gpt.width = 16;
    training.settings.model.gpt.blocks = 1;
    training.output = path;
    training.overwrite = true;
    MGPT_TRY(mgpt_train(context, &training, NULL, NULL));
    MGPT_TRY(mgpt_language_model_load(context, path, NULL, model));

    mgpt_generation *sample = NULL;
    generation.prompt = "one ";
    generation.length = 11;
    generation.sampling.temperature = MGPT_ZERO;
    MGPT_TRY(mgpt_generate(*model, &generation, &sample));
    puts(sample->text);
    mgpt_free(sample);
    return MGPT_OK;
}

int main(void) {
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = learn_and_recite(context, "model.safetensors", &model);
    if (status != MGPT_OK) fprintf(stderr, "%s\n", mgpt_last_error());
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return status == MGPT_OK ? 0 : 1;
}
