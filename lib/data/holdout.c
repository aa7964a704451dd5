/* The one rule for how a corpus is split: each source gives its share to the part that validates and the rest to the
 * part that trains, and equal examples fall on one side. Sources that were given for validation go there whole. */
#include "core/array.h"
#include "core/sizes.h"
#include "data/corpus.h"

#include <minigpt/random.h>
#include <stdlib.h>

/* How many of the first `count` tokens or examples train. Taking differences of these running totals gives small
 * sources their share too, where rounding each by itself would not. */
static size_t training_share(const mgpt_corpus *corpus, size_t count) {
    return size_min((size_t)((1 - corpus->validation_share) * (double)count), count);
}

/* ---- Plain text ---- */

/* The end of each source validates. The ids are reordered, so that each part is one stretch of text and sources that
 * are shorter than a window need no special care. `tails` is scratch space. */
static mgpt_status gather_tails(mgpt_corpus *corpus, const size_t *source_ends, size_t count, mgi_packed *tails) {
    size_t kept = 0;
    for (size_t source = 0, at = 0; source < count; source++) {
        const size_t training_end = training_share(corpus, source_ends[source]);
        for (; kept < training_end; kept++, at++) mgi_packed_set(&corpus->ids, kept, mgi_packed_at(&corpus->ids, at));
        for (; at < source_ends[source]; at++) MGPT_TRY(mgi_packed_push(tails, mgi_packed_at(&corpus->ids, at)));
        corpus->split_identity = mgpt_random(corpus->split_identity, kept);
    }
    for (size_t at = 0; at < tails->count; at++) mgi_packed_set(&corpus->ids, kept + at, mgi_packed_at(tails, at));
    return MGPT_OK;
}

static mgpt_status split_text(mgpt_corpus *corpus, const size_t *source_ends, size_t count) {
    corpus->info.training_tokens = training_share(corpus, source_ends[count - 1]);
    if (corpus->validation_share == 0) corpus->split_identity = corpus->info.training_tokens;
    if (corpus->validation_share == 0 || count == 1) return MGPT_OK;
    mgi_packed tails = mgi_packed_make(corpus->context, corpus->info.vocabulary - 1);
    const mgpt_status status = gather_tails(corpus, source_ends, count, &tails);
    mgi_packed_free(&tails);
    return status;
}

/* ---- Examples. Each has a seeded hash of its ids, which equal examples share. The lowest hashes validate. ---- */

typedef struct chooser {
    const mgpt_corpus *corpus;
    uint64_t key;
    mgi_array hashes;      /* Of one source's examples, sorted. */
    mgi_array held_out;    /* The hashes that validate. */
    size_t held_out_count; /* The examples that have them. */
    uint64_t rarest;       /* Of the hashes that could have validated, the one with the fewest examples. */
    size_t rarest_count;   /* 0 if there is none. */
} chooser;

static uint64_t hash_example(const chooser *self, size_t example) {
    const mgi_span span = mgi_span_at(self->corpus, MGI_WHOLE_CORPUS, example);
    uint64_t hash = self->key;
    for (size_t at = span.first; at <= span.last; at++) hash = mgpt_random(hash, mgi_packed_at(&self->corpus->ids, at));
    return hash;
}

static int compare_hashes(const void *a, const void *b) {
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static mgpt_status hold_out(chooser *self, uint64_t hash, size_t examples) {
    self->held_out_count += examples;
    return mgi_array_append(self->corpus->context, &self->held_out, &hash, 1, sizeof hash);
}

/* Holds out groups of equal examples, from those numbered `first` up to `end`, as long as they fit in the share. */
static mgpt_status choose_from(chooser *self, size_t first, size_t end) {
    const size_t count = end - first, quota = end - training_share(self->corpus, end);
    MGPT_TRY(mgi_array_reserve(self->corpus->context, &self->hashes, count, sizeof(uint64_t)));
    uint64_t *hashes = self->hashes.items;
    for (size_t index = 0; index < count; index++) hashes[index] = hash_example(self, first + index);
    qsort(hashes, count, sizeof *hashes, compare_hashes);

    /* The last group is never reached, so that something of every source trains. */
    for (size_t group = 0, next = 1; next < count; next++) {
        if (hashes[next] == hashes[group]) continue;
        const size_t size = next - group;
        if (self->held_out_count + size <= quota) MGPT_TRY(hold_out(self, hashes[group], size));
        if (!self->rarest_count || size < self->rarest_count) {
            self->rarest = hashes[group];
            self->rarest_count = size;
        }
        group = next;
    }
    return MGPT_OK;
}

static mgpt_status choose(chooser *self, const size_t *source_ends, size_t count) {
    for (size_t source = 0; source < count; source++) {
        MGPT_TRY(choose_from(self, source ? source_ends[source - 1] : 0, source_ends[source]));
    }
    /* Sources of one example each have no share to give, but together they do. */
    if (!self->held_out_count && count > 1) MGPT_TRY(choose_from(self, 0, source_ends[count - 1]));
    /* If every example has more copies than the share, the share gives way. */
    if (!self->held_out_count && self->rarest_count) MGPT_TRY(hold_out(self, self->rarest, self->rarest_count));
    if (self->held_out_count) qsort(self->held_out.items, self->held_out.count, sizeof(uint64_t), compare_hashes);
    return MGPT_OK;
}

static bool is_held_out(const chooser *self, size_t example) {
    if (!self->held_out_count) return false;
    const uint64_t hash = hash_example(self, example);
    return bsearch(&hash, self->held_out.items, self->held_out.count, sizeof hash, compare_hashes) != NULL;
}

static mgpt_status split_examples(mgpt_corpus *corpus, const size_t *source_ends, size_t count, uint64_t seed) {
    chooser self = {.corpus = corpus, .key = mgpt_random(seed, UINT64_MAX)};
    mgpt_corpus_info *info = &corpus->info;
    mgi_packed *parts = corpus->parts;
    parts[MGI_TRAINING_PART] = parts[MGI_VALIDATION_PART] = mgi_packed_make(corpus->context, info->examples);

    mgpt_status status = corpus->validation_share > 0 ? choose(&self, source_ends, count) : MGPT_OK;
    for (size_t example = 0; status == MGPT_OK && example < info->examples; example++) {
        const bool validates = example >= source_ends[count - 1] || is_held_out(&self, example);
        const mgi_span span = mgi_span_at(corpus, MGI_WHOLE_CORPUS, example);
        if (!validates) info->training_tokens += span.last - span.first;
        status = mgi_packed_push(&parts[validates ? MGI_VALIDATION_PART : MGI_TRAINING_PART], example);
    }
    info->validation_examples = parts[MGI_VALIDATION_PART].count;
    corpus->split_identity = mgi_packed_hash(&parts[MGI_VALIDATION_PART], 1);
    mgpt_free(self.held_out.items);
    mgpt_free(self.hashes.items);
    return status;
}

mgpt_status mgi_corpus_split(mgpt_corpus *corpus, const size_t *source_ends, size_t count, uint64_t seed) {
    return corpus->info.format == MGPT_CORPUS_TEXT ? split_text(corpus, source_ends, count)
                                                   : split_examples(corpus, source_ends, count, seed);
}
