/* Times the draw of one token, in microseconds, for each filter. The logits follow Zipf's law, as a language's do. */
#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>

enum { LARGEST = 502570 };

static const struct {
    const char *name;
    mgpt_sampling_options options;
} filters[] = {
    {"greedy", {.temperature = MGPT_ZERO}},
    {"temperature 0.8", {.temperature = 0.8}},
    {"top-k 40", {.temperature = 0.8, .top_k = 40}},
    {"top-p 0.9", {.temperature = 0.8, .top_p = 0.9}},
    {"top-k 40, top-p 0.9", {.temperature = 0.8, .top_k = 40, .top_p = 0.9}},
    {"top-p 0.9, nearly flat", {.temperature = 10, .top_p = 0.9}},
};

static mgpt_status time_filter(mgpt_context *context, const mgpt_sampling_options *options, size_t vocabulary) {
    static float logits[LARGEST];
    for (size_t id = 0; id < vocabulary; id++) logits[id] = -1.1F * logf((float)(1 + id * 7919 % vocabulary));
    mgpt_sampler *sampler;
    MGPT_TRY(mgpt_sampler_create(context, options, vocabulary, &sampler));
    const size_t draws = 10000000 / vocabulary;
    const double start = mgpt_seconds();
    mgpt_status status = MGPT_OK;
    for (size_t i = 0; i < draws && status == MGPT_OK; i++) {
        int32_t token;
        status = mgpt_sample(sampler, logits, NULL, 0, mgpt_random_uniform(1, i), &token);
    }
    printf(" %.2f |", 1e6 * (mgpt_seconds() - start) / (double)draws);
    mgpt_sampler_destroy(sampler);
    return status;
}

static mgpt_status time_filters(mgpt_context *context) {
    static const size_t vocabularies[] = {65, 50257, LARGEST};
    printf("| Filter | 65 tokens | 50,257 | 502,570 |\n|---|---|---|---|\n");
    for (size_t i = 0; i < sizeof filters / sizeof *filters; i++) {
        printf("| %s |", filters[i].name);
        for (size_t j = 0; j < 3; j++) MGPT_TRY(time_filter(context, &filters[i].options, vocabularies[j]));
        printf("\n");
    }
    return MGPT_OK;
}

int main(void) {
    mgpt_context *context = NULL;
    mgpt_status status = mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context);
    if (status == MGPT_OK) status = time_filters(context);
    if (status != MGPT_OK) fprintf(stderr, "sampler: %s\n", mgpt_last_error());
    mgpt_context_destroy(context);
    return status != MGPT_OK;
}
