/* The bigram: P(b | a) = (count(a, b) + 1) / (count(a) + V), kept as a table of logarithms that an Embedding looks up.
 */
#include "text/language_model.h"
#include "text/network.h"

#include <math.h>

/* The place in the table of the pair that ends at this position. */
static size_t pair_at(const mgpt_corpus *corpus, size_t at) {
    return mgpt_packed_at(&corpus->ids, at - 1) * corpus->info.vocabulary + mgpt_packed_at(&corpus->ids, at);
}

static mgpt_status make_table(const mgpt_corpus *corpus, double **table) {
    const size_t vocabulary = corpus->info.vocabulary;
    MGPT_TRY(mgpt_corpus_check_size(corpus, 1));
    *table = mgpt_allocate(corpus->context, vocabulary, vocabulary * sizeof **table);
    if (!*table) return MGPT_FAIL(MGPT_ERROR_MEMORY, "a bigram of %zu tokens: %s", vocabulary, mgpt_last_error());

    for (size_t index = 0; index < mgpt_span_count(corpus, MGPT_TRAINING_PART); index++) {
        const mgpt_span span = mgpt_span_at(corpus, MGPT_TRAINING_PART, index);
        for (size_t at = span.scored; at <= span.last; at++) (*table)[pair_at(corpus, at)]++;
    }
    for (double *row = *table; row < *table + vocabulary * vocabulary; row += vocabulary) {
        double total = (double)vocabulary;
        for (size_t next = 0; next < vocabulary; next++) total += row[next];
        for (size_t next = 0; next < vocabulary; next++) row[next] = log((row[next] + 1) / total);
    }
    return MGPT_OK;
}

mgpt_status mgpt_corpus_bigram_loss(const mgpt_corpus *corpus, double *loss) {
    MGPT_REQUIRE(corpus && loss, "corpus or loss is NULL");
    double *table = NULL;
    MGPT_TRY(make_table(corpus, &table));
    mgpt_loss_total total = {0};
    for (size_t index = 0; index < mgpt_span_count(corpus, MGPT_VALIDATION_PART); index++) {
        const mgpt_span span = mgpt_span_at(corpus, MGPT_VALIDATION_PART, index);
        for (size_t at = span.scored; at <= span.last; at++, total.count++) total.sum -= table[pair_at(corpus, at)];
    }
    mgpt_free(table);
    *loss = mgpt_mean_loss(total);
    return MGPT_OK;
}

static mgpt_status add_bigram(mgpt_layer *layers, const void *corpus) {
    return mgpt_add_embedding(layers, "bigram",
                              &(mgpt_embedding_options){.width = mgpt_corpus_get_info(corpus).vocabulary});
}

mgpt_status mgpt_bigram_create(const mgpt_corpus *corpus, mgpt_model **network) {
    double *table = NULL;
    MGPT_TRY(make_table(corpus, &table));
    const mgpt_shape input = {.width = 1, .symbols = corpus->info.vocabulary};
    const mgpt_model_options options = {.no_weights = true};
    mgpt_model *made = NULL;
    mgpt_status status = mgpt_build_network(corpus->context, add_bigram, corpus, input, &options, &made);
    if (status == MGPT_OK) status = mgpt_model_write(made, 1, MGPT_F64, table);
    mgpt_free(table);
    if (status != MGPT_OK) {
        mgpt_model_destroy(made);
        return status;
    }
    *network = made;
    return MGPT_OK;
}
