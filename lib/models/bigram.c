/* The bigram: P(b | a) = (count(a, b) + 1) / (count(a) + V). The model is a table of the logarithms of these
 * probabilities, which an Embedding layer looks up. */
#include "core/sizes.h"
#include "data/corpus.h"
#include "models/language_model.h"
#include "models/network.h"
#include "tokenizer/containers.h"

#include <math.h>

static uint32_t id_at(const mgpt_corpus *corpus, size_t at) { return (uint32_t)mgi_packed_at(&corpus->ids, at); }

static double log_probability(double pair_count, double first_count, size_t vocabulary) {
    return log((pair_count + 1) / (first_count + (double)vocabulary));
}

/* ---- The loss alone. A table for GPT-2's tokens would take 20 GB, so only validation's pairs are counted. ---- */

typedef struct pair_counts {
    size_t training, validation;
    uint32_t first;
} pair_counts;

typedef struct tally {
    mgi_pair_map places; /* Gives each pair's index in `pairs`. */
    mgi_array pairs;
    size_t *firsts; /* How many training pairs each token starts. */
} tally;

static mgpt_status count_validation(const mgpt_corpus *corpus, tally *counts) {
    for (size_t index = 0; index < mgi_span_count(corpus, MGI_VALIDATION_PART); index++) {
        const mgi_span span = mgi_span_at(corpus, MGI_VALIDATION_PART, index);
        for (size_t at = span.scored; at <= span.last; at++) {
            if (!mgi_is_scored(corpus, span, at)) continue;
            const pair_counts fresh = {.first = id_at(corpus, at - 1)};
            mgi_pair_slot *slot = NULL;
            MGPT_TRY(mgi_pair_map_insert(corpus->context, &counts->places, fresh.first, id_at(corpus, at),
                                         (uint32_t)counts->pairs.count, &slot));
            if (slot->index == counts->pairs.count)
                MGPT_TRY(mgi_array_append(corpus->context, &counts->pairs, &fresh, 1, sizeof fresh));
            ((pair_counts *)counts->pairs.items)[slot->index].validation++;
        }
    }
    return MGPT_OK;
}

static void count_training(const mgpt_corpus *corpus, tally *counts) {
    for (size_t index = 0; index < mgi_span_count(corpus, MGI_TRAINING_PART); index++) {
        const mgi_span span = mgi_span_at(corpus, MGI_TRAINING_PART, index);
        for (size_t at = span.scored; at <= span.last; at++) {
            if (!mgi_is_scored(corpus, span, at)) continue;
            const uint32_t first = id_at(corpus, at - 1);
            const mgi_pair_slot *slot = mgi_pair_map_find(&counts->places, first, id_at(corpus, at));
            if (slot) ((pair_counts *)counts->pairs.items)[slot->index].training++;
            counts->firsts[first]++;
        }
    }
}

static double mean_loss(const tally *counts, size_t vocabulary) {
    mgpt_loss_total total = {0};
    for (size_t i = 0; i < counts->pairs.count; i++) {
        const pair_counts pair = ((const pair_counts *)counts->pairs.items)[i];
        total.sum -= (double)pair.validation *
                     log_probability((double)pair.training, (double)counts->firsts[pair.first], vocabulary);
        total.count += pair.validation;
    }
    return mgpt_mean_loss(total);
}

mgpt_status mgpt_corpus_bigram_loss(const mgpt_corpus *corpus, double *loss) {
    MGPT_REQUIRE(corpus && loss, "corpus or loss is NULL");
    MGPT_REQUIRE(corpus->validates, "no part of %s validates, so there is no loss to give", corpus->name);
    MGPT_TRY(mgi_corpus_check_size(corpus, 1));
    tally counts = {.firsts = mgpt_allocate(corpus->context, corpus->info.vocabulary, sizeof *counts.firsts)};
    if (!counts.firsts) return MGPT_ERROR_MEMORY;
    const mgpt_status status = count_validation(corpus, &counts);
    if (status == MGPT_OK) {
        count_training(corpus, &counts);
        *loss = mean_loss(&counts, corpus->info.vocabulary);
    }
    mgpt_free(counts.places.slots);
    mgpt_free(counts.pairs.items);
    mgpt_free(counts.firsts);
    return status;
}

/* ---- The model ---- */

static mgpt_status make_table(const mgpt_corpus *corpus, double **table) {
    const size_t vocabulary = corpus->info.vocabulary;
    MGPT_TRY(mgi_corpus_check_size(corpus, 1));
    /* The weights are made while the table is held. */
    const size_t bytes = size_multiply(vocabulary, vocabulary * (sizeof **table + sizeof(float)));
    if (mgpt_check_memory(corpus->context, bytes, "its table") == MGPT_OK)
        *table = mgpt_allocate(corpus->context, vocabulary, vocabulary * sizeof **table);
    if (!*table) return MGPT_FAIL(MGPT_ERROR_MEMORY, "a bigram of %zu tokens: %s", vocabulary, mgpt_last_error());

    for (size_t index = 0; index < mgi_span_count(corpus, MGI_TRAINING_PART); index++) {
        const mgi_span span = mgi_span_at(corpus, MGI_TRAINING_PART, index);
        for (size_t at = span.scored; at <= span.last; at++)
            (*table)[id_at(corpus, at - 1) * vocabulary + id_at(corpus, at)] += mgi_is_scored(corpus, span, at);
    }
    for (double *row = *table; row < *table + vocabulary * vocabulary; row += vocabulary) {
        double total = 0;
        for (size_t next = 0; next < vocabulary; next++) total += row[next];
        for (size_t next = 0; next < vocabulary; next++) row[next] = log_probability(row[next], total, vocabulary);
    }
    return MGPT_OK;
}

static mgpt_status add_bigram(mgpt_layer *layers, const void *corpus) {
    return mgpt_add_embedding(layers, "bigram",
                              &(mgpt_embedding_options){.width = mgpt_corpus_get_info(corpus).vocabulary});
}

mgpt_status mgi_bigram_create(const mgpt_corpus *corpus, mgpt_model **network) {
    double *table = NULL;
    MGPT_TRY(make_table(corpus, &table));
    const mgpt_shape input = {.width = 1, .symbols = corpus->info.vocabulary};
    const mgpt_model_options options = {.no_weights = true};
    mgpt_model *made = NULL;
    mgpt_status status = mgi_build_network(corpus->context, add_bigram, corpus, input, &options, &made);
    if (status == MGPT_OK) status = mgpt_model_write(made, 1, MGPT_F64, table);
    mgpt_free(table);
    if (status != MGPT_OK) {
        mgpt_model_destroy(made);
        return status;
    }
    *network = made;
    return MGPT_OK;
}
