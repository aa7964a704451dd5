/* Times saving, exporting and loading a model in every form, and prints the milliseconds as one line of JSON.
 *
 *     files MODEL FOLDER    MODEL is a file or a Hugging Face folder, and the files are written in FOLDER. */
#include "timing.h"

#include <unistd.h>

enum { FILE_TRIALS = 3 };

typedef enum job { SAVE, SAVE_Q8, EXPORT_FOLDER, EXPORT_GGUF, EXPORT_Q8, LOAD, LOAD_UNCHECKED, IMPORT, COPY } job;

static const char *const JOB_NAMES[] = {
    "save", "save in 8 bits",        "export a folder", "export GGUF",        "export GGUF in 8 bits",
    "load", "load with no checksum", "import a folder", "copy the saved file"};

static mgpt_status copy_file(mgpt_context *context, const char *from, const char *to) {
    mgpt_input *input = NULL;
    MGPT_TRY(mgpt_input_open(context, from, &input));
    const mgpt_status status = mgpt_write_file(context, to, mgpt_input_bytes(input).data, mgpt_input_bytes(input).size);
    mgpt_input_destroy(input);
    return status;
}

static mgpt_status do_job(mgpt_context *context, const mgpt_language_model *model, job which,
                          mgpt_language_model **loaded) {
    const mgpt_load_options load = {.skip_checksum = which == LOAD_UNCHECKED};
    switch (which) {
    case SAVE: return mgpt_language_model_save(model, "f32.safetensors", NULL);
    case SAVE_Q8: return mgpt_language_model_save(model, "q8.safetensors", &(mgpt_save_options){.quantize = true});
    case EXPORT_FOLDER: return mgpt_export_hugging_face(model, "folder", NULL);
    case EXPORT_GGUF: return mgpt_export_gguf(model, "f32.gguf", NULL);
    case EXPORT_Q8: return mgpt_export_gguf(model, "q8.gguf", &(mgpt_export_options){.quantize = true});
    case COPY: return copy_file(context, "f32.safetensors", "copy");
    default: return mgpt_language_model_open(context, which == IMPORT ? "folder" : "f32.safetensors", &load, loaded);
    }
}

static mgpt_status time_files(mgpt_context *context, const mgpt_language_model *model, const char *folder) {
    MGPT_REQUIRE(chdir(folder) == 0, "%s is not a folder", folder);
    for (job which = SAVE; which <= COPY; which++) {
        double seconds[FILE_TRIALS];
        for (size_t trial = 0; trial < FILE_TRIALS; trial++) {
            mgpt_language_model *loaded = NULL;
            const double start = mgpt_seconds();
            MGPT_TRY(do_job(context, model, which, &loaded));
            seconds[trial] = mgpt_seconds() - start;
            mgpt_language_model_destroy(loaded);
        }
        printf("%s\"%s\": %.3f", which == SAVE ? "{" : ", ", JOB_NAMES[which], 1e3 * median(seconds, FILE_TRIALS));
    }
    puts("}");
    return MGPT_OK;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: files MODEL FOLDER\n", stderr);
        return 2;
    }
    mgpt_context *context = NULL;
    mgpt_language_model *model = NULL;
    exit_on_failure(mgpt_context_create(NULL, &context));
    exit_on_failure(mgpt_language_model_open(context, argv[1], NULL, &model));
    exit_on_failure(time_files(context, model, argv[2]));
    mgpt_language_model_destroy(model);
    mgpt_context_destroy(context);
    return 0;
}
