/* Labels each of its arguments with a classifier that is linked into the program: it opens no file.
 *
 *     minigpt train --data tickets.csv --target team --out tickets.safetensors
 *     minigpt export tickets.safetensors --format c --quantize q8 --out tickets_model.c
 *     cc classifier.c tickets_model.c $(pkg-config --cflags --libs minigpt) -o classifier
 *     ./classifier "My parcel never arrived" */
#include <minigpt/minigpt.h>

#include <stdio.h>

extern const unsigned char tickets_model[];
extern const size_t tickets_model_size;

static mgpt_status print_labels(const mgpt_predictor *model, const char *const *lines, size_t count) {
    const mgpt_names classes = mgpt_predictor_get_info(model).classes;
    MGPT_REQUIRE(classes.count > 0, "the model predicts a number, and not classes");
    mgpt_predictions *predictions = NULL;
    MGPT_TRY(mgpt_predictor_predict(model, &(mgpt_dataset){.texts = lines, .count = count}, &predictions));
    for (size_t row = 0; row < count; row++) {
        const size_t likeliest = predictions->classes[row];
        printf("%s (%.2f)\n", classes.items[likeliest], predictions->probabilities[row * classes.count + likeliest]);
    }
    mgpt_free(predictions);
    return MGPT_OK;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: classifier LINE...\n", stderr);
        return 2;
    }
    mgpt_context *context = NULL;
    mgpt_file *file = NULL;
    mgpt_predictor *model = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK) status = mgpt_file_open_memory(context, tickets_model, tickets_model_size, NULL, &file);
    if (status == MGPT_OK) status = mgpt_predictor_load_file(file, &model);
    if (status == MGPT_OK) status = print_labels(model, (const char *const *)argv + 1, (size_t)argc - 1);
    if (status != MGPT_OK) fprintf(stderr, "classifier: %s\n", mgpt_last_error());
    mgpt_predictor_destroy(model);
    mgpt_file_destroy(file);
    mgpt_context_destroy(context);
    return status != MGPT_OK;
}
