/* A corpus: making one, and the spans of its two parts. */
#include "data/corpus.h"

#include "core/checks.h"
#include "core/sizes.h"
#include "data/document.h"

#include <math.h>
#include <minigpt/random.h>
#include <stdio.h>
#include <string.h>

const char *const mgpt_corpus_format_names[] = {"text", "lines", "examples", NULL};

static const double usual_validation_share = 0.1;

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

/* ---- Spans ---- */

static mgi_span example_span(const mgpt_corpus *corpus, size_t example) {
    const size_t separator = example ? mgi_packed_at(&corpus->ends, example - 1) : 0;
    const size_t scored = corpus->answers.count ? mgi_packed_at(&corpus->answers, example) : separator + 1;
    /* A prompt starts a text by itself, as it does when generating. Only an empty one needs the separator. */
    return (mgi_span){size_min(separator + 1, scored - 1), scored, mgi_packed_at(&corpus->ends, example)};
}

size_t mgi_span_count(const mgpt_corpus *corpus, mgi_part_of_corpus part) {
    const mgpt_corpus_info *info = &corpus->info;
    if (info->format != MGPT_CORPUS_TEXT) return part == MGI_WHOLE_CORPUS ? info->examples : corpus->parts[part].count;
    const mgi_span span = mgi_span_at(corpus, part, 0);
    return span.last + 1 >= span.first + 2;
}

mgi_span mgi_span_at(const mgpt_corpus *corpus, mgi_part_of_corpus part, size_t index) {
    if (corpus->info.format == MGPT_CORPUS_TEXT) {
        const size_t first = part == MGI_VALIDATION_PART ? corpus->info.training_tokens : 0;
        const size_t end = part == MGI_TRAINING_PART ? corpus->info.training_tokens : corpus->info.tokens;
        return (mgi_span){first, first + 1, end - 1};
    }
    return example_span(corpus, part == MGI_WHOLE_CORPUS ? index : mgi_packed_at(&corpus->parts[part], index));
}

bool mgi_is_scored(const mgpt_corpus *corpus, mgi_span span, size_t position) {
    if (position < span.scored) return false;
    /* A position is inside a gap if an odd number of the gaps' bounds are at or before it. */
    size_t low = 0, high = corpus->gaps.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (mgi_packed_at(&corpus->gaps, middle) <= position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low % 2 == 0;
}

size_t mgpt_corpus_count_longer(const mgpt_corpus *corpus, size_t context) {
    size_t count = 0;
    for (size_t example = 0; corpus->info.longest_example > context && example < corpus->info.examples; example++) {
        const mgi_span span = example_span(corpus, example);
        count += span.last - span.first > context;
    }
    return count;
}

/* ---- Whether there is enough ---- */

static mgpt_status check_examples(const mgpt_corpus *corpus) {
    const mgpt_corpus_info *info = &corpus->info;
    if (info->validation_examples == info->examples) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has 0 examples to train on", info->name);
    }
    if (!corpus->validates || info->validation_examples > 0) return MGPT_OK;
    if (corpus->validation_share == 0) return MGPT_FAIL(MGPT_ERROR_FORMAT, "the validation text has 0 examples");
    return MGPT_FAIL(
        MGPT_ERROR_FORMAT,
        "%s has 1 example%s, but needs at least 2: one to train and one to validate; or set the validation "
        "to 0",
        info->name, info->examples > 1 ? " and copies of it" : "");
}

mgpt_status mgi_corpus_check_size(const mgpt_corpus *corpus, size_t context) {
    const mgpt_corpus_info *info = &corpus->info;
    if (info->format != MGPT_CORPUS_TEXT) return check_examples(corpus);

    const double share = corpus->validation_share, rounding = 1e-9;
    const bool lacks_validation = corpus->validates && mgi_span_count(corpus, MGI_VALIDATION_PART) == 0;
    if (lacks_validation && share == 0) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "the validation text has too few tokens: a loss needs at least 2");
    }
    if (info->training_tokens <= context || lacks_validation) {
        const double to_train = ceil((double)(context + 1) / (1 - share) - rounding);
        const double to_validate = share > 0 ? floor(1 / share + rounding) + 1 : 0;
        return MGPT_FAIL(MGPT_ERROR_FORMAT,
                         "%s has %zu tokens, but a context of %zu needs at least %.0f; give more text%s", info->name,
                         share > 0 ? info->tokens : info->training_tokens, context, fmax(to_train, to_validate),
                         context > 1 ? " or a smaller context" : "");
    }
    for (size_t at = 1; at < info->training_tokens; at++) {
        if (mgi_packed_at(&corpus->ids, at) != mgi_packed_at(&corpus->ids, 0)) return MGPT_OK;
    }
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s has 1 symbol in the part that trains, but needs at least 2", info->name);
}

/* ---- Making one ---- */

mgpt_status mgi_check_validation_share(double share, const char *given) {
    MGPT_REQUIRE(share >= 0 && share < 1, "validation_share is %g, but must be at least 0 and below 1", share);
    MGPT_REQUIRE(!given || share <= MGPT_ZERO,
                 "validation_share is %g, but there are validation %s; give only one of the two", share, given);
    return MGPT_OK;
}

static mgpt_status check_options(mgpt_corpus_options *options) {
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    MGPT_REQUIRE((unsigned)options->format <= MGPT_CORPUS_EXAMPLES,
                 "format is %d, but must be MGPT_CORPUS_TEXT, MGPT_CORPUS_LINES or MGPT_CORPUS_EXAMPLES",
                 (int)options->format);
    double *share = &options->validation_share;
    MGPT_TRY(mgi_check_validation_share(*share, options->validation_sources ? "sources" : NULL));
    if (*share == 0 && !options->validation_sources) *share = usual_validation_share;
    if (*share <= MGPT_ZERO) *share = 0;
    return MGPT_OK;
}

/* The identity is taken before the split, which may reorder the ids. */
static void measure(mgpt_corpus *corpus) {
    mgpt_corpus_info *info = &corpus->info;
    info->tokens = corpus->ids.count;
    info->examples = corpus->ends.count;
    for (size_t example = 0; example < info->examples; example++) {
        const mgi_span span = example_span(corpus, example);
        info->longest_example = size_max(info->longest_example, span.last - span.first);
    }
    info->identity = mgi_packed_hash(&corpus->ids, info->format);
    info->identity = mgi_packed_hash(&corpus->ends, info->identity);
    info->identity = mgi_packed_hash(&corpus->answers, info->identity);
}

/* The files of the sources, and then those of the validation sources. */
static mgpt_status read_files(mgpt_corpus *corpus, const mgpt_source *files, size_t count,
                              const mgpt_source *validation_files, size_t validation_count,
                              const mgpt_corpus_options *options) {
    mgpt_source *all = mgpt_allocate(corpus->context, count + validation_count, sizeof *all);
    size_t *source_ends = mgpt_allocate(corpus->context, count + validation_count, sizeof *source_ends);
    mgpt_status status = all && source_ends ? MGPT_OK : MGPT_ERROR_MEMORY;
    for (size_t index = 0; status == MGPT_OK && index < count + validation_count; index++) {
        all[index] = index < count ? files[index] : validation_files[index - count];
    }
    if (status == MGPT_OK) status = mgi_corpus_fill(corpus, all, count + validation_count, options, source_ends);
    if (status == MGPT_OK) {
        measure(corpus);
        status = mgi_corpus_split(corpus, source_ends, count, options->seed);
    }
    mgpt_free(source_ends);
    mgpt_free(all);
    return status;
}

static mgpt_status read_sources(mgpt_corpus *corpus, const mgpt_source *sources, size_t count,
                                const mgpt_corpus_options *options) {
    mgpt_source *files = NULL, *validation_files = NULL;
    size_t file_count = 0, validation_count = 0;
    MGPT_TRY(mgpt_sources_expand(corpus->context, sources, count, &files, &file_count));
    const char *name = mgi_source_name(&sources[0]);
    const bool fits = count == 1 && strlen(name) < sizeof corpus->name;
    snprintf(corpus->name, sizeof corpus->name, "%s", fits ? name : "the text");

    mgpt_status status = MGPT_OK;
    if (options->validation_sources) {
        status =
            mgpt_sources_expand(corpus->context, options->validation_sources,
                                size_max(options->validation_source_count, 1), &validation_files, &validation_count);
    }
    if (status == MGPT_OK) status = read_files(corpus, files, file_count, validation_files, validation_count, options);
    mgpt_free(validation_files);
    mgpt_free(files);
    return status;
}

mgpt_status mgi_corpus_create(mgpt_context *context, const mgpt_source *sources, size_t count,
                              const mgpt_corpus_options *options, bool reads_as_0_1, mgpt_corpus **corpus) {
    MGPT_REQUIRE(context && corpus, "context or corpus is NULL");
    mgpt_corpus_options chosen = options ? *options : (mgpt_corpus_options){0};
    MGPT_TRY(check_options(&chosen));

    mgpt_corpus *made = mgpt_allocate(context, 1, sizeof *made);
    if (!made) return MGPT_ERROR_MEMORY;
    made->context = context;
    made->reads_as_0_1 = reads_as_0_1;
    made->info = (mgpt_corpus_info){.format = chosen.format, .tokenizer = chosen.tokenizer, .name = made->name};
    made->validation_share = chosen.validation_share;
    made->validates = chosen.validation_share > 0 || chosen.validation_sources;
    const mgpt_status status = read_sources(made, sources, count, &chosen);
    if (status != MGPT_OK) {
        mgpt_corpus_destroy(made);
        return status;
    }
    *corpus = made;
    return MGPT_OK;
}

mgpt_status mgpt_corpus_create(mgpt_context *context, const mgpt_source *sources, size_t count,
                               const mgpt_corpus_options *options, mgpt_corpus **corpus) {
    return mgi_corpus_create(context, sources, count, options, false, corpus);
}

void mgpt_corpus_destroy(mgpt_corpus *corpus) {
    if (!corpus) return;
    mgi_packed_free(&corpus->parts[MGI_VALIDATION_PART]);
    mgi_packed_free(&corpus->parts[MGI_TRAINING_PART]);
    mgi_packed_free(&corpus->gaps);
    mgi_packed_free(&corpus->answers);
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
