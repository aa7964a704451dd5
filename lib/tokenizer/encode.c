/* Running a text through the stages. A stretch is the text between two markers. */
#include "tokenizer/encode.h"
#include "core/checks.h"
#include "core/utf8.h"
#include "tokenizer/vocabulary.h"

#include <inttypes.h>
#include <string.h>

typedef struct pipeline {
    mgi_encoder encoder;
    mgi_marked_text text;
    mgpt_encode_options options;
    const int32_t *borrowed; /* The output starts in this memory of the caller's, which cannot grow; or NULL. */
    mgi_array normalized;
    size_t *places, place_count; /* The offsets that have yet to become indices of tokens. */
} pipeline;

static mgpt_status make_room(pipeline *self, size_t count) {
    mgpt_context *context = self->encoder.tokenizer->context;
    mgi_array *ids = self->encoder.ids;
    if (self->borrowed && ids->items == self->borrowed && ids->count + count > ids->capacity) {
        mgi_array own = {0};
        MGPT_TRY(mgi_array_append(context, &own, ids->items, ids->count, sizeof(int32_t)));
        *ids = own;
    }
    return mgi_array_reserve(context, ids, ids->count + count, sizeof(int32_t));
}

static mgpt_status put_unless_none(pipeline *self, int32_t id) {
    if (id == MGPT_NO_TOKEN) return MGPT_OK;
    MGPT_TRY(make_room(self, 1));
    mgi_encoder_put(&self->encoder, id);
    return MGPT_OK;
}

/* Normalises the text from `start` to `end`. Only the start of a stretch can get a space before it. */
static mgpt_status normalize(pipeline *self, size_t start, size_t end, bool starts_stretch, mgpt_bytes *result) {
    const mgpt_tokenizer *tokenizer = self->encoder.tokenizer;
    const mgi_space_prefix prefix = tokenizer->normalizer.prefix;
    const bool prefixed =
        start == 0 ? prefix != MGI_PREFIX_NEVER && !self->options.continues : prefix == MGI_PREFIX_ALWAYS;
    return mgi_normalize(tokenizer->context, &tokenizer->normalizer,
                         (mgpt_bytes){self->text.bytes + start, end - start}, prefixed && starts_stretch,
                         &self->normalized, result);
}

/* ---- A character that the vocabulary lacks ---- */

/* Where the character at `offset` of a normalised stretch came from: a search for the longest start of the stretch that
 * does not yet give it. */
static mgpt_status find_source(pipeline *self, size_t start, size_t end, size_t offset, size_t *source) {
    const char *text = self->text.bytes;
    size_t low = start;
    for (size_t high = end; low + 1 < high;) {
        const size_t middle = low + (high - low) / 2;
        mgpt_bytes normalized;
        MGPT_TRY(normalize(self, start, mgi_utf8_last(text, middle + 1), true, &normalized));
        *(normalized.size <= offset ? &low : &high) = middle;
    }
    *source = mgi_utf8_last(text, low + 1);
    return MGPT_OK;
}

/* Adds the character and its place to the cause that the model gave. */
static mgpt_status show_unknown(pipeline *self, size_t start, size_t end, mgpt_bytes normalized) {
    const char *text = normalized.data;
    const size_t offset = mgi_utf8_last(text, (size_t)(self->encoder.unknown - text) + 1);
    char shown[5] = "\\0";
    int32_t code_point;
    const size_t size = mgi_utf8_read(text + offset, normalized.size - offset, &code_point);
    if (code_point != 0) memcpy(memset(shown, 0, sizeof shown), text + offset, size);
    size_t source = start + offset;
    if (text != self->text.bytes + start) MGPT_TRY(find_source(self, start, end, offset, &source));
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT,
                     "the character '%s' (U+%04X) at offset %" PRIu64 " is not in the model's vocabulary: %s", shown,
                     (unsigned)code_point, self->options.origin + source, mgpt_last_error());
}

/* ---- The stages ---- */

static mgpt_status run_model(pipeline *self, const char *text, size_t size) {
    if (size == 0) return MGPT_OK;
    MGPT_TRY(make_room(self, size));
    return self->encoder.tokenizer->type->encode(&self->encoder, text, size);
}

/* By this stage the bytes of a conversation have lost their authors, so all count as a user's. */
static mgi_marker find_late_marker(const pipeline *self, const char *text, size_t size, size_t from) {
    const mgi_marked_text marked = {text, size, NULL, self->text.authors ? MGI_AUTHOR_USER : self->text.author};
    return mgi_find_marker(self->encoder.tokenizer, MGI_NORMALIZED_MARKERS, &marked, from);
}

static mgpt_status encode_normalized(pipeline *self, const char *text, size_t size) {
    if (self->encoder.tokenizer->normalizer.is_metaspace) return run_model(self, text, size);
    for (size_t at = 0; at < size;) {
        const mgi_marker next = find_late_marker(self, text, size, at);
        MGPT_TRY(run_model(self, text + at, next.start - at));
        MGPT_TRY(put_unless_none(self, next.id));
        at = next.end;
    }
    return MGPT_OK;
}

static void settle_place(pipeline *self, size_t index) {
    *self->places++ = index;
    self->place_count--;
}

/* Turns each place within a stretch into the index of the token that holds its byte. The stretch's ids start at
 * `index`, and their bytes add up to its normalised text, so the tokens are counted off against that. */
static mgpt_status settle_places(pipeline *self, size_t start, size_t end, size_t index) {
    const mgi_array *ids = self->encoder.ids;
    for (size_t at = start, uncovered = 0; self->place_count > 0 && *self->places < end;) {
        if (*self->places > at) {
            mgpt_bytes passed;
            MGPT_TRY(normalize(self, at, *self->places, at == start, &passed));
            uncovered += passed.size;
            at = *self->places;
        }
        for (; index < ids->count; index++) {
            const size_t size =
                mgpt_tokenizer_token(self->encoder.tokenizer, ((const int32_t *)ids->items)[index]).size;
            if (size > uncovered) break;
            uncovered -= size;
        }
        settle_place(self, index);
    }
    return MGPT_OK;
}

/* Encodes the stretch from `start` to a marker, and then the marker. */
static mgpt_status encode_up_to(pipeline *self, size_t start, mgi_marker marker) {
    const size_t first = self->encoder.ids->count;
    mgpt_bytes normalized;
    MGPT_TRY(normalize(self, start, marker.start, true, &normalized));
    const mgpt_status status = encode_normalized(self, normalized.data, normalized.size);
    if (status != MGPT_OK) return self->encoder.unknown ? show_unknown(self, start, marker.start, normalized) : status;
    MGPT_TRY(settle_places(self, start, marker.start, first));
    while (self->place_count > 0 && *self->places < marker.end) settle_place(self, self->encoder.ids->count);
    return put_unless_none(self, marker.id);
}

static mgpt_status encode_stretches(pipeline *self) {
    const mgpt_tokenizer *tokenizer = self->encoder.tokenizer;
    const mgi_marker_set set = self->text.authors ? MGI_CHAT_MARKERS : MGI_RAW_MARKERS;
    for (size_t at = 0; at < self->text.size;) {
        const mgi_marker next = mgi_find_marker(tokenizer, set, &self->text, at);
        while (tokenizer->normalizer.is_metaspace) {
            const mgi_marker late = find_late_marker(self, self->text.bytes, next.start, at);
            if (late.id == MGPT_NO_TOKEN) break;
            MGPT_TRY(encode_up_to(self, at, late));
            at = late.end;
        }
        MGPT_TRY(encode_up_to(self, at, next));
        at = next.end;
    }
    while (self->place_count > 0) settle_place(self, self->encoder.ids->count);
    return MGPT_OK;
}

static bool starts_with(const pipeline *self, int32_t id) {
    const mgpt_tokenizer *tokenizer = self->encoder.tokenizer;
    const mgi_marker first = mgi_find_marker(tokenizer, MGI_CHAT_MARKERS, &self->text, 0);
    return first.start == 0 && first.id == id;
}

static mgpt_status encode_wrapped(pipeline *self) {
    const mgpt_tokenizer *tokenizer = self->encoder.tokenizer;
    const mgpt_encode_options *options = &self->options;
    mgi_array *ids = self->encoder.ids;
    const size_t first = ids->count;
    if (!tokenizer->type->takes_any_bytes)
        MGPT_TRY(mgpt_utf8_check(self->text.bytes, self->text.size, options->origin));

    const int32_t start = tokenizer->info.start_token,
                  closing = options->wrap ? tokenizer->closing_token : MGPT_NO_TOKEN;
    if (options->wrap && !options->continues && tokenizer->info.adds_start_token && !starts_with(self, start))
        MGPT_TRY(put_unless_none(self, start));
    MGPT_TRY(encode_stretches(self));
    const size_t most = options->max_tokens - (closing != MGPT_NO_TOKEN);
    if (options->max_tokens && ids->count - first > most) ids->count = first + most;
    return put_unless_none(self, closing);
}

static mgpt_status run(pipeline *self) {
    const size_t first = self->encoder.ids->count;
    self->encoder.text_size = self->text.size;
    const mgpt_status status = encode_wrapped(self);
    if (status != MGPT_OK) self->encoder.ids->count = first;
    if (self->encoder.scratch) self->encoder.tokenizer->type->free_scratch(self->encoder.scratch);
    mgpt_free(self->normalized.items);
    return status;
}

/* Under the character tokenizer, the other stages leave ASCII as it is, and for a line they would cost as much as the
 * model does. Gives false for any other text, and for one with an unknown character, which the pipeline then shows. */
static bool encode_by_model_alone(const mgpt_tokenizer *tokenizer, const char *text, size_t size, mgi_array *ids) {
    return tokenizer->info.kind == MGPT_TOKENIZER_CHAR && mgi_utf8_count_ascii(text, size) == size &&
           tokenizer->type->encode(&(mgi_encoder){.tokenizer = tokenizer, .ids = ids}, text, size) == MGPT_OK;
}

/* ---- The calls ---- */

mgpt_status mgi_tokenizer_append(const mgpt_tokenizer *tokenizer, const char *text, size_t size,
                                 const mgpt_encode_options *options, mgi_array *ids) {
    MGPT_TRY(mgi_array_reserve(tokenizer->context, ids, ids->count + size + 2, sizeof(int32_t)));
    /* A character tokenizer wraps a text in nothing, so only the limit could change its ids. */
    if (!(options && options->max_tokens) && encode_by_model_alone(tokenizer, text, size, ids)) return MGPT_OK;
    pipeline self = {.encoder = {.tokenizer = tokenizer, .ids = ids}, .text = {.bytes = text, .size = size}};
    if (options) self.options = *options;
    if (self.options.literal) self.text.author = MGI_AUTHOR_USER;
    return run(&self);
}

mgpt_status mgi_tokenizer_append_chat(const mgpt_tokenizer *tokenizer, const mgi_marked_text *text, size_t *places,
                                      size_t place_count, mgi_array *ids) {
    return run(&(pipeline){.encoder = {.tokenizer = tokenizer, .ids = ids},
                           .text = *text,
                           .options = {.wrap = true},
                           .places = places,
                           .place_count = place_count});
}

mgpt_status mgpt_tokenizer_encode_with(const mgpt_tokenizer *tokenizer, const char *text, size_t size,
                                       const mgpt_encode_options *options, int32_t **ids, size_t *count) {
    MGPT_REQUIRE(tokenizer && ids && count && (text || size == 0), "encoding needs a tokenizer, a text and ids");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgi_array made = {0};
    const mgpt_status status = mgi_tokenizer_append(tokenizer, text, size, options, &made);
    if (status == MGPT_OK) {
        *ids = made.items;
        *count = made.count;
    } else {
        mgpt_free(made.items);
    }
    return status;
}

mgpt_status mgpt_tokenizer_encode(const mgpt_tokenizer *tokenizer, const char *text, size_t size, int32_t **ids,
                                  size_t *count) {
    return mgpt_tokenizer_encode_with(tokenizer, text, size, NULL, ids, count);
}

mgpt_status mgpt_tokenizer_encode_piece(const mgpt_tokenizer *tokenizer, const char *text, size_t size, uint64_t origin,
                                        int32_t *ids, size_t *count) {
    MGPT_REQUIRE(tokenizer && count && (size == 0 || (text && ids)), "encoding needs a tokenizer, a text and ids");
    mgi_array made = {.items = ids, .capacity = size};
    if (encode_by_model_alone(tokenizer, text, size, &made)) {
        *count = made.count;
        return MGPT_OK;
    }
    mgpt_status status = run(&(pipeline){.encoder = {.tokenizer = tokenizer, .ids = &made},
                                         .text = {.bytes = text, .size = size},
                                         .options = {.continues = origin > 0, .origin = origin},
                                         .borrowed = ids});
    if (status == MGPT_OK && made.count > size) {
        status = MGPT_FAIL(MGPT_ERROR_ARGUMENT,
                           "the %zu bytes at offset %" PRIu64
                           " give %zu tokens, which do not fit; use mgpt_tokenizer_encode_with",
                           size, origin, made.count);
    }
    if (status == MGPT_OK) *count = made.count;
    if (made.items != ids) {
        if (status == MGPT_OK && size > 0) memcpy(ids, made.items, made.count * sizeof *ids);
        mgpt_free(made.items);
    }
    return status;
}

size_t mgpt_tokenizer_cut(const mgpt_tokenizer *tokenizer, const char *text, size_t size) {
    if (tokenizer && tokenizer->type->cut) return tokenizer->type->cut(tokenizer, text, size);
    return mgi_utf8_finished(text, size);
}
