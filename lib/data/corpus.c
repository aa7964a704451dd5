/* A corpus once it has been read: its two parts, and their spans. */
#include "data/corpus.h"

#include "core/sizes.h"
#include "models/network.h"

#include <math.h>
#include <minigpt/random.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* A Feistel network is a permutation of the numbers of 2·bits bits; following it back into range keeps it one. */
size_t mgi_shuffled(uint64_t key, size_t index, size_t count) {
    unsigned bits = 1;
    while (((uint64_t)count - 1) >> bits >> bits) bits++;
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    uint64_t value = index;
    do {
        for (uint64_t round = 0; round < 4; round++) {
            const uint64_t left = value >> bits, right = value & mask;
            value = right << bits | ((left ^ mgpt_random(key, 4 * right + round)) & mask);
        }
    } while (value >= count);
    return (size_t)value;
}

static mgi_span example_span(const mgpt_corpus *corpus, size_t example) {
    const size_t separator = example ? mgi_packed_at(&corpus->ends, example - 1) : 0;
    mgi_span span = {separator, separator + 1, mgi_packed_at(&corpus->ends, example)};
    if (corpus->info.format == MGPT_CORPUS_PAIRS) {
        /* A prompt starts a text by itself, as it does when generating. Only an empty one needs the separator. */
        span.scored = mgi_packed_at(&corpus->completions, example);
        span.first = size_min(separator + 1, span.scored - 1);
    }
    return span;
}

size_t mgi_span_count(const mgpt_corpus *corpus, mgi_part_of_corpus part) {
    const bool text = corpus->info.format == MGPT_CORPUS_TEXT;
    const size_t whole = text ? corpus->info.tokens : corpus->info.examples;
    const size_t training = text ? corpus->info.training_tokens : whole - corpus->validation_examples;
    const size_t size = part == MGI_WHOLE_CORPUS ? whole : part == MGI_TRAINING_PART ? training : whole - training;
    return text ? size >= 2 : size;
}

mgi_span mgi_span_at(const mgpt_corpus *corpus, mgi_part_of_corpus part, size_t index) {
    if (corpus->info.format == MGPT_CORPUS_TEXT) {
        const size_t first = part == MGI_VALIDATION_PART ? corpus->info.training_tokens : 0;
        const size_t end = part == MGI_TRAINING_PART ? corpus->info.training_tokens : corpus->info.tokens;
        return (mgi_span){first, first + 1, end - 1};
    }
    if (part == MGI_WHOLE_CORPUS) return example_span(corpus, index);
    const size_t place = part == MGI_TRAINING_PART ? corpus->validation_examples + index : index;
    return example_span(corpus, mgi_shuffled(corpus->split_key, place, corpus->info.examples));
}

static size_t training_share(const mgpt_corpus *corpus, size_t count) {
    return size_min((size_t)((1 - corpus->validation_share) * (double)count), count);
}

static void split(mgpt_corpus *corpus) {
    mgpt_corpus_info *info = &corpus->info;
    info->tokens = corpus->ids.count;
    info->examples = corpus->ends.count;
    info->training_tokens = training_share(corpus, info->tokens);
    if (info->examples > 1) {
        const size_t training = size_min(training_share(corpus, info->examples), info->examples - 1);
        corpus->validation_examples = info->examples - size_max(training, 1);
    }
    for (size_t example = 0; example < info->examples; example++) {
        const mgi_span span = example_span(corpus, example);
        info->longest_example = size_max(info->longest_example, span.last - span.first);
    }
    info->identity = mgi_packed_hash(&corpus->ids, info->format);
    info->identity = mgi_packed_hash(&corpus->ends, info->identity);
    info->identity = mgi_packed_hash(&corpus->completions, info->identity);
}

mgpt_status mgi_corpus_check_size(const mgpt_corpus *corpus, size_t context) {
    const mgpt_corpus_info *info = &corpus->info;
    if (info->format != MGPT_CORPUS_TEXT) {
        if (info->examples >= 2) return MGPT_OK;
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has %s, but needs at least 2: one to train and one to validate",
                         info->name, info->examples ? "1 example" : "0 examples");
    }
    if (info->training_tokens <= context || info->tokens - info->training_tokens < 2) {
        const double share = corpus->validation_share, rounding = 1e-9;
        const double least =
            fmax(ceil((double)(context + 1) / (1 - share) - rounding), floor(1 / share + rounding) + 1);
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s has %zu tokens, but a context of %zu needs at least %.0f; give more text%s", info->name,
                         info->tokens, context, least, context > 1 ? " or a smaller context" : "");
    }
    for (size_t at = 1; at < info->training_tokens; at++) {
        if (mgi_packed_at(&corpus->ids, at) != mgi_packed_at(&corpus->ids, 0)) return MGPT_OK;
    }
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has 1 symbol in the part that trains, but needs at least 2", info->name);
}

const char *mgi_source_name(const mgpt_source *source) { return source->path ? source->path : "the text"; }

bool mgi_is_json_lines(const mgpt_source *source) {
    const char *suffix = strrchr(mgi_source_name(source), '.');
    return suffix && (!strcasecmp(suffix, ".jsonl") || !strcasecmp(suffix, ".ndjson") || !strcasecmp(suffix, ".json"));
}

static mgpt_status check_request(const mgpt_source *sources, size_t count, mgpt_corpus_options *options) {
    MGPT_REQUIRE(sources && count > 0, "there are no sources of text; give at least one");
    for (size_t index = 0; index < count; index++) {
        MGPT_REQUIRE(sources[index].path || sources[index].text, "source %zu has neither a path nor a text", index);
        MGPT_REQUIRE(options->format || mgi_is_json_lines(&sources[index]) == mgi_is_json_lines(&sources[0]),
                     "only one of %s and %s is JSON Lines; give sources of one kind", mgi_source_name(&sources[0]),
                     mgi_source_name(&sources[index]));
    }
    if (!options->format) options->format = mgi_is_json_lines(&sources[0]) ? MGPT_CORPUS_PAIRS : MGPT_CORPUS_TEXT;
    MGPT_REQUIRE(options->format >= MGPT_CORPUS_TEXT && options->format <= MGPT_CORPUS_PAIRS,
                 "format is %d, but must be MGPT_CORPUS_TEXT, MGPT_CORPUS_LINES or MGPT_CORPUS_PAIRS",
                 (int)options->format);
    mgi_default_real(&options->validation_share, 0.1);
    MGPT_REQUIRE(options->validation_share > MGPT_ZERO && options->validation_share < 1,
                 "validation_share is %g, but must be above 0 and below 1", options->validation_share);
    if (options->format != MGPT_CORPUS_TEXT) options->tokenizer_options.end_of_text = true;
    return MGPT_OK;
}

mgpt_status mgpt_corpus_create(mgpt_context *context, const mgpt_source *sources, size_t count,
                               const mgpt_corpus_options *options, mgpt_corpus **corpus) {
    MGPT_REQUIRE(context && corpus, "context or corpus is NULL");
    mgpt_corpus_options chosen = options ? *options : (mgpt_corpus_options){0};
    MGPT_TRY(check_request(sources, count, &chosen));

    mgpt_corpus *made = mgpt_allocate(context, 1, sizeof *made);
    if (!made) return MGPT_ERROR_MEMORY;
    made->context = context;
    made->info = (mgpt_corpus_info){.format = chosen.format, .tokenizer = chosen.tokenizer, .name = made->name};
    made->validation_share = chosen.validation_share;
    made->split_key = mgpt_random(chosen.seed, UINT64_MAX);
    const char *name = mgi_source_name(&sources[0]);
    const bool fits = count == 1 && strlen(name) < sizeof made->name;
    snprintf(made->name, sizeof made->name, "%s", fits ? name : "the text");

    const mgpt_status status = mgi_corpus_fill(made, sources, count, &chosen.tokenizer_options);
    if (status != MGPT_OK) {
        mgpt_corpus_destroy(made);
        return status;
    }
    split(made);
    *corpus = made;
    return MGPT_OK;
}

void mgpt_corpus_destroy(mgpt_corpus *corpus) {
    if (!corpus) return;
    mgi_packed_free(&corpus->completions);
    mgi_packed_free(&corpus->ends);
    mgi_packed_free(&corpus->ids);
    mgpt_tokenizer_destroy(corpus->own_tokenizer);
    mgpt_free(corpus);
}

mgpt_corpus_info mgpt_corpus_get_info(const mgpt_corpus *corpus) { return corpus->info; }

mgpt_status mgpt_corpus_read(const mgpt_corpus *corpus, size_t first, size_t count, int32_t *ids) {
    MGPT_REQUIRE(corpus && (ids || count == 0), "corpus or ids is NULL");
    MGPT_REQUIRE(first <= corpus->info.tokens && count <= corpus->info.tokens - first,
                 "%s has %zu tokens, so %zu cannot be read from position %zu", corpus->name, corpus->info.tokens, count,
                 first);
    for (size_t index = 0; index < count; index++) ids[index] = (int32_t)mgi_packed_at(&corpus->ids, first + index);
    return MGPT_OK;
}
