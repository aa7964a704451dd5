/* A session's tokens, its window and its KV cache. Nothing here runs the network; passes.c does. */
#include "generate/session.h"

#include "core/checks.h"
#include "core/sizes.h"
#include "generate/prompt.h"
#include "models/network.h"

#include <minigpt/ops.h>
#include <string.h>

enum { SMALLEST_CACHE = 256 };

mgpt_status mgpt_session_create(const mgpt_language_model *model, const mgpt_session_options *options,
                                mgpt_session **session) {
    MGPT_REQUIRE(model && session, "a session needs a model and a place for the result");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    MGPT_TRY(mgi_check_predicts_tokens(&info.description));
    mgpt_context *context = mgpt_model_get_info(info.network).context;
    mgpt_session *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    *self = (mgpt_session){.context = context, .source = model, .model = info};
    if (options) self->options = *options;
    const size_t wanted = self->options.context ? self->options.context : SIZE_MAX;
    self->options.context =
        mgi_session_has_cache(self) ? size_min(size_min(wanted, info.context), MGPT_MAX_RING_SLOTS) : info.context;
    self->logits = mgpt_allocate(context, info.vocabulary, sizeof *self->logits);
    if (!self->logits) {
        mgpt_free(self);
        return MGPT_ERROR_MEMORY;
    }
    *session = self;
    return MGPT_OK;
}

void mgpt_session_destroy(mgpt_session *session) {
    if (!session) return;
    mgi_writer_free(&session->writer);
    mgi_workspace_free(&session->predicting);
    mgi_workspace_free(&session->scoring);
    mgpt_stream_destroy(session->cache);
    mgpt_free(session->logits);
    mgpt_free(session->ids.items);
    mgpt_free(session);
}

mgpt_session_info mgpt_session_get_info(const mgpt_session *session) {
    return (mgpt_session_info){.model = session->source,
                               .ids = session->ids.items,
                               .tokens = session->ids.count,
                               .context = session->options.context,
                               .pinned_tokens = session->pinned,
                               .dropped_tokens = session->dropped,
                               .computed_tokens = session->computed};
}

mgpt_status mgi_check_sessions(mgpt_session *const *sessions, size_t count) {
    MGPT_REQUIRE(sessions || count == 0, "sessions is NULL");
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(sessions[i], "session %zu is NULL", i);
        MGPT_REQUIRE(sessions[i]->source == sessions[0]->source,
                     "sessions 0 and %zu have different models or adapters, so they cannot share a batch", i);
        /* A session that comes twice is harmless unless both fall in one batch. */
        for (size_t j = i - i % MGI_MAX_BATCH; j < i; j++) {
            MGPT_REQUIRE(sessions[j] != sessions[i], "sessions %zu and %zu are the same", j, i);
        }
    }
    return MGPT_OK;
}

/* ---- The window ---- */

static size_t half_of_room(const mgpt_session *self) { return (self->options.context - self->pinned + 1) / 2; }

/* Leaves the next prediction to choose its window afresh. */
static void reopen_window(mgpt_session *self) {
    if (self->dropped == 0) return;
    self->dropped = 0;
    self->cached = size_min(self->cached, self->pinned);
    self->has_logits = false;
}

/* Forgets what was computed from token number `count` on. */
static void forget_from(mgpt_session *self, size_t count) {
    if (count < self->pinned + self->dropped + half_of_room(self)) reopen_window(self);
    self->cached = size_min(self->cached, count - self->dropped);
}

void mgi_session_fit_window(mgpt_session *self, size_t count) {
    const size_t context = self->options.context;
    if (!mgi_session_has_cache(self)) {
        self->dropped = count - size_min(count, context);
        return;
    }
    forget_from(self, count);
    if (count - self->dropped <= context) return;
    /* New tokens are kept before old ones: as many of them as fit, and otherwise half of the room. */
    const size_t waiting = count - self->dropped - self->cached;
    const size_t kept = size_max(half_of_room(self), size_min(waiting, context - self->pinned));
    self->dropped = count - self->pinned - kept;
    self->cached = size_min(self->cached, self->pinned);
}

/* ---- The KV cache ---- */

mgpt_status mgi_session_create_cache(const mgpt_session *self, size_t capacity, mgpt_stream **cache) {
    const mgpt_stream_options options = {.capacity = capacity, .never_wraps = true};
    return mgpt_stream_create_with(self->model.network, &options, cache);
}

/* Doubling keeps the cost of the copies in proportion to the text. */
static mgpt_status grow_cache(mgpt_session *self, size_t rows) {
    if (rows <= self->capacity) return MGPT_OK;
    const size_t wanted = size_max(size_round_up(rows + 1, SMALLEST_CACHE), 2 * self->capacity);
    const size_t capacity = size_min(wanted, self->options.context);
    mgpt_stream *larger = NULL;
    MGPT_TRY(mgi_session_create_cache(self, capacity, &larger));
    const mgpt_status status = self->cached ? mgpt_stream_copy(self->cache, larger) : MGPT_OK;
    mgpt_stream_destroy(status == MGPT_OK ? self->cache : larger);
    MGPT_TRY(status);
    self->cache = larger;
    self->capacity = capacity;
    return MGPT_OK;
}

mgpt_status mgi_session_prepare_cache(mgpt_session *self, size_t rows) {
    MGPT_TRY(grow_cache(self, rows));
    return mgpt_stream_rewind(self->cache, (size_t)mgpt_stream_position(self->cache) - self->cached);
}

/* ---- Changing the tokens ---- */

/* Notes that the tokens from number `first` on were taken away or replaced, or are new. */
static void note_change(mgpt_session *self, size_t first) {
    forget_from(self, first);
    self->pinned = size_min(self->pinned, first);
    self->has_logits = false;
}

mgpt_status mgpt_session_add_text(mgpt_session *session, const char *text, size_t size, bool literal) {
    MGPT_REQUIRE(session && (text || size == 0), "session or text is NULL");
    const size_t before = session->ids.count;
    const mgpt_status status = mgi_append_text(&session->model, text ? text : "", size, literal, &session->ids);
    if (status != MGPT_OK) {
        session->ids.count = before;
        return status;
    }
    if (session->ids.count > before) note_change(session, before);
    session->writer.is_writing = false;
    return MGPT_OK;
}

/* Replaces the tokens from number `first` on. `ids` may be some of the session's own. */
static mgpt_status replace_ids(mgpt_session *self, size_t first, const int32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        MGPT_REQUIRE(ids[i] >= 0 && (size_t)ids[i] < self->model.vocabulary,
                     "id %d is outside the vocabulary; ids run from 0 to %zu", (int)ids[i], self->model.vocabulary - 1);
    }
    const size_t own = ((uintptr_t)ids - (uintptr_t)self->ids.items) / sizeof *ids;
    MGPT_TRY(mgi_array_reserve(self->context, &self->ids, size_add(first, count), sizeof *ids));
    int32_t *items = self->ids.items;
    if (count > 0) memmove(items + first, own < self->ids.count ? items + own : ids, count * sizeof *ids);
    if (count > 0 || first < self->ids.count) note_change(self, first);
    self->ids.count = first + count;
    self->writer.is_writing = false;
    return MGPT_OK;
}

mgpt_status mgpt_session_add_ids(mgpt_session *session, const int32_t *ids, size_t count) {
    MGPT_REQUIRE(session && (ids || count == 0), "session or ids is NULL");
    return replace_ids(session, session->ids.count, ids, count);
}

mgpt_status mgpt_session_set_ids(mgpt_session *session, const int32_t *ids, size_t count) {
    MGPT_REQUIRE(session && (ids || count == 0), "session or ids is NULL");
    const size_t same = mgi_common_prefix(session->ids.items, session->ids.count, ids, count);
    return replace_ids(session, same, same < count ? ids + same : NULL, count - same);
}

mgpt_status mgpt_session_rewind(mgpt_session *session, size_t tokens) {
    MGPT_REQUIRE(session, "session is NULL");
    MGPT_REQUIRE(tokens <= session->ids.count, "cannot rewind to %zu tokens: the session has %zu", tokens,
                 session->ids.count);
    return replace_ids(session, tokens, NULL, 0);
}

mgpt_status mgpt_session_pin(mgpt_session *session, size_t tokens) {
    MGPT_REQUIRE(session, "session is NULL");
    MGPT_REQUIRE(tokens == 0 || mgi_session_has_cache(session), "only a GPT can pin tokens");
    MGPT_REQUIRE(tokens <= session->ids.count, "cannot pin %zu tokens: the session has %zu", tokens,
                 session->ids.count);
    MGPT_REQUIRE(tokens < session->options.context, "%zu pinned tokens would leave no room in a context of %zu", tokens,
                 session->options.context);
    if (tokens != session->pinned) reopen_window(session);
    session->pinned = tokens;
    session->writer.is_writing = false;
    return MGPT_OK;
}

mgpt_status mgpt_session_copy(const mgpt_session *source, mgpt_session *target) {
    MGPT_REQUIRE(source && target && source->source == target->source &&
                     source->options.context == target->options.context,
                 "both sessions must have the same model and context");
    if (source == target) return MGPT_OK;
    MGPT_TRY(mgi_array_reserve(target->context, &target->ids, source->ids.count, sizeof(int32_t)));
    if (source->cached > 0) {
        target->cached = 0; /* After a failure the target has only lost its cache. */
        MGPT_TRY(grow_cache(target, (size_t)mgpt_stream_position(source->cache)));
        MGPT_TRY(mgpt_stream_copy(source->cache, target->cache));
    }
    MGPT_TRY(replace_ids(target, 0, source->ids.items, source->ids.count));
    target->pinned = source->pinned;
    target->dropped = source->dropped;
    target->cached = source->cached;
    target->has_logits = source->has_logits;
    if (source->has_logits) memcpy(target->logits, source->logits, source->model.vocabulary * sizeof *source->logits);
    return MGPT_OK;
}
