/* The bigram: P(b | a) = (count(a, b) + 1) / (count(a) + V). The model is a table of the logarithms of these
 * probabilities, which an Embedding layer looks up. */
#include "core/sizes.h"
#include "data/corpus.h"
#include "models/language_model.h"
#include "models/network.h"
#include "tokenizer/containers.h"

#include <math.h>

/* Walks over the pairs of neighbouring tokens in one part of a corpus, leaving out those whose second is not scored. */
typedef struct pair_walk {
    const mgpt_corpus *corpus;
    mgi_part_of_corpus part;
    size_t spans_begun, next; /* `next` is the place of the next pair's second token. */
    mgi_span span;
    uint32_t first, second;
} pair_walk;

static inline bool next_pair(pair_walk *walk) {
    const mgpt_corpus *corpus = walk->corpus;
    do {
        while (walk->spans_begun == 0 || walk->next > walk->span.last) {
            if (walk->spans_begun == mgi_span_count(corpus, walk->part)) return false;
            walk->span = mgi_span_at(corpus, walk->part, walk->spans_begun++);
            walk->next = walk->span.scored;
        }
    } while (!mgi_is_scored(corpus, walk->span, walk->next++));
    walk->first = (uint32_t)mgi_packed_at(&corpus->ids, walk->next - 2);
    walk->second = (uint32_t)mgi_packed_at(&corpus->ids, walk->next - 1);
    return true;
}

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
    for (pair_walk pair = {.corpus = corpus, .part = MGI_VALIDATION_PART}; next_pair(&pair);) {
        const pair_counts fresh = {.first = pair.first};
        mgi_pair_slot *slot = NULL;
        MGPT_TRY(mgi_pair_map_insert(corpus->context, &counts->places, pair.first, pair.second,
                                     (uint32_t)counts->pairs.count, &slot));
        if (slot->index == counts->pairs.count)
            MGPT_TRY(mgi_array_append(corpus->context, &counts->pairs, &fresh, 1, sizeof fresh));
        ((pair_counts *)counts->pairs.items)[slot->index].validation++;
    }
    return MGPT_OK;
}

static void count_training(const mgpt_corpus *corpus, tally *counts) {
    for (pair_walk pair = {.corpus = corpus, .part = MGI_TRAINING_PART}; next_pair(&pair);) {
        const mgi_pair_slot *slot = mgi_pair_map_find(&counts->places, pair.first, pair.second);
        if (slot) ((pair_counts *)counts->pairs.items)[slot->index].training++;
        counts->firsts[pair.first]++;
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

    for (pair_walk pair = {.corpus = corpus, .part = MGI_TRAINING_PART}; next_pair(&pair);)
        (*table)[pair.first * vocabulary + pair.second]++;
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
