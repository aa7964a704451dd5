/* A session's file: a safetensors file with a checksum, as a model's is, and the tensors below. */
#include "formats/checksum.h"
#include "formats/safetensors.h"
#include "generate/session.h"

#include <math.h>
#include <minigpt/random.h>
#include <string.h>

#define VERSION_KEY "minigpt.session"
#define VERSION "1"

/* Logits that were computed again may differ by this much, from another count of threads or another CPU. */
static const float SAME_LOGITS = 1e-4F;

/* "window" is a `saved_window`. "logits" and "cache" are empty unless the session is of a GPT and has tokens. */
enum { WINDOW, IDS, LOGITS, CACHE, NOTE, PART_COUNT };

static const struct {
    const char *name, *type;
    size_t element_size;
} parts[PART_COUNT] = {
    {"window", "U64", 8}, {"ids", "I32", 4}, {"logits", "F32", 4}, {"cache", "U8", 1}, {"note", "U8", 1}};

typedef struct saved_window {
    uint64_t pinned, dropped;
    uint64_t spelling; /* A hash of the bytes of the tokens, by which another tokenizer is noticed. */
} saved_window;

static uint64_t hash_spelling(const mgpt_session *self) {
    uint64_t hash = 0;
    for (size_t i = 0; i < self->ids.count; i++) {
        const mgpt_token token = mgpt_tokenizer_token(self->model.tokenizer, ((const int32_t *)self->ids.items)[i]);
        for (size_t j = 0; j <= token.size; j++) hash = mgpt_random(hash, (unsigned char)token.bytes[j]);
    }
    return hash;
}

/* Computes the logits from the KV cache and the last token alone. Saving and loading both do this, so they get the same
 * numbers exactly if the weights are the same. */
static mgpt_status predict_last_row(mgpt_session *self) {
    self->has_logits = false;
    return mgpt_session_prefill(self, SIZE_MAX, NULL);
}

/* ---- Saving ---- */

typedef struct session_file {
    char *header;
    size_t header_size;
    mgi_stored_tensor tensors[PART_COUNT];
} session_file;

static mgpt_status produce(const void *given, mgi_sink sink) {
    const session_file *file = given;
    MGPT_TRY(sink.write(sink.user, file->header, file->header_size));
    for (size_t i = 0; i < PART_COUNT; i++) {
        const mgpt_bytes bytes = file->tensors[i].bytes;
        if (bytes.size > 0) MGPT_TRY(sink.write(sink.user, bytes.data, bytes.size));
    }
    return MGPT_OK;
}

static mgpt_status write_output(void *output, const void *data, size_t size) {
    return mgpt_output_write(output, data, size);
}

static mgpt_status write_parts(mgpt_context *context, const mgpt_bytes *contents, const char *path) {
    session_file file = {0};
    for (size_t i = 0; i < PART_COUNT; i++) {
        file.tensors[i] = (mgi_stored_tensor){
            parts[i].name, parts[i].type, 1, {contents[i].size / parts[i].element_size}, contents[i]};
    }
    json_t *metadata = json_pack("{ss ss}", MGI_CHECKSUM_KEY, MGI_BLANK_CHECKSUM, VERSION_KEY, VERSION);
    if (!metadata) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory for JSON");
    mgpt_output *output = NULL;
    mgpt_status status =
        mgi_safetensors_header(context, metadata, file.tensors, PART_COUNT, &file.header, &file.header_size);
    if (status == MGPT_OK) status = mgi_checksum_stamp(file.header, produce, &file);
    if (status == MGPT_OK) status = mgpt_output_create(context, path, &output);
    if (status == MGPT_OK) status = produce(&file, (mgi_sink){write_output, output});
    if (status == MGPT_OK) status = mgpt_output_commit(output);
    mgpt_output_destroy(output);
    mgpt_free(file.header);
    json_decref(metadata);
    return status;
}

/* Goes through a cache with no spare room, so that the file holds only rows that are in use. */
static mgpt_status pack_cache(mgpt_session *self, void **state, size_t *size) {
    MGPT_TRY(mgpt_session_prefill(self, SIZE_MAX, NULL));
    MGPT_TRY(predict_last_row(self));
    mgpt_stream *packed = NULL;
    MGPT_TRY(mgi_session_create_cache(self, self->cached, &packed));
    *size = mgpt_stream_state_size(packed);
    *state = mgpt_allocate(self->context, *size, 1);
    mgpt_status status = *state ? mgpt_stream_copy(self->cache, packed) : MGPT_ERROR_MEMORY;
    if (status == MGPT_OK) status = mgpt_stream_save(packed, *state, *size);
    mgpt_stream_destroy(packed);
    return status;
}

mgpt_status mgi_session_write(mgpt_session *self, mgpt_bytes note, const char *path) {
    void *state = NULL;
    size_t size = 0;
    mgpt_status status = mgi_session_has_cache(self) && self->ids.count ? pack_cache(self, &state, &size) : MGPT_OK;
    const saved_window window = {self->pinned, self->dropped, hash_spelling(self)};
    const mgpt_bytes contents[PART_COUNT] = {
        [WINDOW] = {&window, sizeof window},
        [IDS] = {self->ids.items, self->ids.count * sizeof(int32_t)},
        [LOGITS] = {self->logits, state ? self->model.vocabulary * sizeof *self->logits : 0},
        [CACHE] = {state, size},
        [NOTE] = note};
    if (status == MGPT_OK) status = write_parts(self->context, contents, path);
    mgpt_free(state);
    return status;
}

mgpt_status mgpt_session_save(mgpt_session *session, const char *path) {
    MGPT_REQUIRE(session && path, "session or path is NULL");
    return mgi_session_write(session, (mgpt_bytes){0}, path);
}

/* ---- Loading ---- */

static mgpt_status find_parts(mgpt_context *context, mgpt_bytes bytes, const char *path, mgpt_bytes *contents) {
    mgi_safetensors file = {0};
    mgpt_status status = mgi_safetensors_parse(context, NULL, bytes, path, &file);
    const char *version = status == MGPT_OK ? mgi_safetensors_text(&file, VERSION_KEY) : VERSION;
    if (!version) status = MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is not a saved session", path);
    if (status == MGPT_OK && !mgi_checksum_present(file.start, bytes.size))
        status = MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: its checksum is not in its place", path);
    if (status == MGPT_OK) status = mgi_checksum_verify(NULL, bytes, file.start, path);
    if (status == MGPT_OK && strcmp(version, VERSION) != 0) {
        status =
            MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "%s is a session of version %s; use a newer libminigpt", path, version);
    }
    for (size_t i = 0; i < PART_COUNT && status == MGPT_OK; i++) {
        const mgi_stored_tensor *tensor = mgi_safetensors_find(&file, parts[i].name);
        if (tensor && (i != WINDOW || tensor->bytes.size == sizeof(saved_window))) {
            contents[i] = tensor->bytes;
        } else {
            status = MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: it has no %s", path, parts[i].name);
        }
    }
    mgi_safetensors_clear(&file);
    return status;
}

static bool has_same_logits(const mgpt_session *self, mgpt_bytes saved) {
    for (size_t id = 0; id < self->model.vocabulary; id++) {
        float logit;
        memcpy(&logit, (const char *)saved.data + id * sizeof logit, sizeof logit);
        if (!(fabsf(logit - self->logits[id]) <= SAME_LOGITS)) return false;
    }
    return true;
}

/* A cache that does not suit this session is no error: the tokens will be prefilled instead. */
static mgpt_status restore_cache(mgpt_session *self, uint64_t dropped, const mgpt_bytes *contents) {
    if (!mgi_session_has_cache(self) || contents[LOGITS].size != self->model.vocabulary * sizeof *self->logits ||
        dropped >= self->ids.count - self->pinned || self->ids.count - dropped > self->options.context) {
        return MGPT_OK;
    }
    const size_t rows = self->ids.count - (size_t)dropped;
    MGPT_TRY(mgi_session_create_cache(self, rows, &self->cache));
    self->capacity = rows;
    const mgpt_status restored = mgpt_stream_restore(self->cache, contents[CACHE].data, contents[CACHE].size);
    if (restored != MGPT_OK) return restored == MGPT_ERROR_FORMAT ? MGPT_OK : restored;
    if (mgpt_stream_position(self->cache) == rows) {
        self->dropped = (size_t)dropped;
        self->cached = rows;
        MGPT_TRY(predict_last_row(self));
        if (has_same_logits(self, contents[LOGITS])) return MGPT_OK;
    }
    self->dropped = self->cached = 0;
    self->has_logits = false;
    return mgpt_stream_reset(self->cache, 0);
}

static mgpt_status restore(mgpt_session *self, const mgpt_bytes *contents, const char *path) {
    saved_window window;
    memcpy(&window, contents[WINDOW].data, sizeof window);
    mgi_array ids = {0}; /* A copy, since the file's may be out of alignment. */
    MGPT_TRY(mgi_array_append(self->context, &ids, contents[IDS].data, contents[IDS].size / sizeof(int32_t),
                              sizeof(int32_t)));
    const mgpt_status status = mgpt_session_add_ids(self, ids.items, ids.count);
    mgpt_free(ids.items);
    if (status == MGPT_ERROR_ARGUMENT || (status == MGPT_OK && hash_spelling(self) != window.spelling)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is a session of a model with another tokenizer", path);
    }
    MGPT_TRY(status);
    if (window.pinned > self->ids.count) return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is damaged: it pins too much", path);
    MGPT_TRY(mgpt_session_pin(self, (size_t)window.pinned));
    return restore_cache(self, window.dropped, contents);
}

mgpt_status mgi_session_read(const mgpt_session *like, const char *path, mgpt_session **session, char **note) {
    mgpt_input *input = NULL;
    mgpt_session *self = NULL;
    mgpt_bytes contents[PART_COUNT];
    MGPT_TRY(mgi_input_read_whole(like->context, path, &input));
    mgpt_status status = find_parts(like->context, mgpt_input_bytes(input), path, contents);
    if (status == MGPT_OK) status = mgpt_session_create(like->source, &like->options, &self);
    if (status == MGPT_OK) status = restore(self, contents, path);
    if (status == MGPT_OK && note) {
        *note = mgpt_allocate(like->context, contents[NOTE].size + 1, 1);
        if (*note) memcpy(*note, contents[NOTE].data, contents[NOTE].size);
        if (!*note) status = MGPT_ERROR_MEMORY;
    }
    mgpt_input_destroy(input);
    if (status == MGPT_OK) *session = self;
    if (status != MGPT_OK) mgpt_session_destroy(self);
    return status;
}

void mgi_session_replace(mgpt_session *target, mgpt_session *source) {
    const mgpt_session old = *target;
    *target = *source;
    *source = old;
    mgpt_session_destroy(source);
}

mgpt_status mgpt_session_load(mgpt_session *session, const char *path) {
    MGPT_REQUIRE(session && path, "session or path is NULL");
    mgpt_session *loaded = NULL;
    MGPT_TRY(mgi_session_read(session, path, &loaded, NULL));
    mgi_session_replace(session, loaded);
    return MGPT_OK;
}
