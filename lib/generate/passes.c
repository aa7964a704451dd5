/* Running the network over sessions: the prefill, one decoding step for a whole batch, and scoring. */
#include "core/checks.h"
#include "core/sizes.h"
#include "generate/session.h"

enum {
    MOST_ROWS = 512,       /* Enough for products to run at full speed. */
    MOST_SCORED_ROWS = 128 /* Fewer, since each of these rows has logits. */
};

/* ---- Workspaces and inputs ---- */

void mgi_workspace_free(mgi_workspace *self) {
    mgpt_run_destroy(self->run);
    mgpt_free(self->inputs);
    mgpt_free(self->targets);
    *self = (mgi_workspace){0};
}

/* Sizes are rounded up to powers of two, so that a workspace is seldom made again. */
static size_t grown(size_t size, size_t needed) {
    size = size_max(size, 1);
    while (size < needed) size *= 2;
    return size;
}

static mgpt_status prepare_workspace(mgpt_session *host, mgi_workspace *space, size_t sequences, size_t rows) {
    if (sequences <= space->sequences && rows <= space->rows) return MGPT_OK;
    sequences = grown(space->sequences, sequences);
    rows = grown(space->rows, rows);
    mgi_workspace_free(space);
    const mgpt_run_options options = {.sequences = sequences,
                                      .length = rows / sequences,
                                      .threads = host->options.threads,
                                      .last_only = mgi_session_has_cache(host) && space == &host->predicting};
    MGPT_TRY(mgpt_run_create(host->model.network, &options, &space->run));
    const size_t width = mgpt_model_get_info(host->model.network).input.width;
    space->inputs = mgpt_allocate(host->context, rows, width * sizeof *space->inputs);
    space->targets = mgpt_allocate(host->context, rows, sizeof *space->targets);
    if (!space->inputs || !space->targets) return MGPT_ERROR_MEMORY;
    space->sequences = sequences;
    space->rows = rows;
    return MGPT_OK;
}

/* An MLP's row: the last of the first `count` tokens, after as many start tokens as it takes to fill the context. */
static void fill_mlp_row(const mgpt_session *self, size_t count, int32_t *row) {
    const int32_t *ids = self->ids.items;
    const size_t context = self->options.context;
    for (size_t i = 0; i < context; i++) {
        row[i] = count + i >= context ? ids[count + i - context] : self->model.start_token;
    }
}

/* A GPT's next `length` rows: the first tokens of the window that are not in the KV cache. */
static mgpt_status fill_gpt_rows(mgpt_session *self, size_t length, int32_t *rows) {
    const int32_t *ids = self->ids.items;
    for (size_t i = 0, row = self->cached; i < length; i++, row++) {
        rows[i] = ids[row < self->pinned ? row : row + self->dropped];
    }
    return mgi_session_prepare_cache(self, self->cached + length);
}

static mgpt_status commit_rows(mgpt_session *self, size_t length) {
    self->computed += length;
    if (!mgi_session_has_cache(self)) return MGPT_OK;
    MGPT_TRY(mgpt_stream_advance(self->cache, length));
    self->cached += length;
    return MGPT_OK;
}

static mgpt_status keep_logits(mgpt_session *self, const mgpt_run *run, size_t row) {
    MGPT_TRY(mgpt_tensor_read(mgpt_rows(mgpt_run_output(run), row, 1), self->logits));
    self->has_logits = true;
    return MGPT_OK;
}

/* ---- Predicting ---- */

/* Fits the window to the first `count` tokens. Their last is always left waiting, since its row gives the logits. */
static void prepare_window(mgpt_session *self, size_t count) {
    mgi_session_fit_window(self, count);
    self->cached = size_min(self->cached, count - self->dropped - 1);
}

static size_t waiting_rows(const mgpt_session *self) {
    if (self->has_logits) return 0;
    return mgi_session_has_cache(self) ? self->ids.count - self->dropped - self->cached : 1;
}

/* One pass over the weights, for the next `lengths[i]` rows of each session, with no padding between them. */
static mgpt_status run_pass(mgpt_session *host, mgpt_session *const *sessions, const size_t *lengths, size_t count) {
    mgi_workspace *space = &host->predicting;
    mgpt_stream *caches[MGI_MAX_BATCH];
    mgpt_batch batch = {.sequences = count, .streams = mgi_session_has_cache(host) ? caches : NULL};
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        rows += lengths[i];
        if (lengths[i] != lengths[0]) batch.lengths = lengths;
    }
    if (!batch.lengths) batch.length = lengths[0];
    MGPT_TRY(prepare_workspace(host, space, count, rows));
    batch.inputs = space->inputs;
    for (size_t i = 0, row = 0; i < count; row += lengths[i++]) {
        if (batch.streams) {
            MGPT_TRY(fill_gpt_rows(sessions[i], lengths[i], space->inputs + row));
            caches[i] = sessions[i]->cache;
        } else {
            fill_mlp_row(sessions[i], sessions[i]->ids.count, space->inputs + row * host->options.context);
        }
    }
    MGPT_TRY(mgpt_predict(space->run, &batch, NULL));
    for (size_t i = 0; i < count; i++) {
        if (waiting_rows(sessions[i]) == lengths[i]) MGPT_TRY(keep_logits(sessions[i], space->run, i));
        MGPT_TRY(commit_rows(sessions[i], lengths[i]));
    }
    return MGPT_OK;
}

static mgpt_status prefill_rows(mgpt_session *self, size_t rows) {
    for (size_t length; rows > 0; rows -= length) {
        length = size_min(rows, MOST_ROWS);
        MGPT_TRY(run_pass(self, &self, &length, 1));
    }
    return MGPT_OK;
}

static mgpt_status prepare_prediction(mgpt_session *self) {
    MGPT_REQUIRE(self->ids.count > 0, "the session is empty; add a text, even an empty one, before a prediction");
    if (!self->has_logits) prepare_window(self, self->ids.count);
    return MGPT_OK;
}

/* Each pass is filled with whatever rows are waiting: one from a session that is decoding, many from a new prompt. */
mgpt_status mgi_sessions_predict(mgpt_session *host, mgpt_session *const *sessions, size_t count) {
    for (size_t i = 0; i < count; i++) MGPT_TRY(prepare_prediction(sessions[i]));
    for (;;) {
        mgpt_session *together[MGI_MAX_BATCH];
        size_t lengths[MGI_MAX_BATCH], size = 0;
        for (size_t i = 0, room = MOST_ROWS; i < count && room > 0; i++) {
            if (waiting_rows(sessions[i]) == 0) continue;
            together[size] = sessions[i];
            lengths[size] = size_min(waiting_rows(sessions[i]), room);
            room -= lengths[size++];
        }
        if (size == 0) return MGPT_OK;
        MGPT_TRY(run_pass(host, together, lengths, size));
    }
}

mgpt_status mgpt_sessions_predict(mgpt_session *const *sessions, size_t count) {
    MGPT_TRY(mgi_check_sessions(sessions, count));
    for (size_t first = 0; first < count; first += MGI_MAX_BATCH) {
        MGPT_TRY(mgi_sessions_predict(sessions[0], sessions + first, size_min(count - first, MGI_MAX_BATCH)));
    }
    return MGPT_OK;
}

mgpt_status mgpt_session_prefill(mgpt_session *session, size_t limit, size_t *remaining) {
    MGPT_REQUIRE(session, "session is NULL");
    MGPT_TRY(prepare_prediction(session));
    MGPT_TRY(prefill_rows(session, size_min(limit, waiting_rows(session))));
    if (remaining) *remaining = waiting_rows(session);
    return MGPT_OK;
}

mgpt_status mgpt_session_logits(mgpt_session *session, const float **logits) {
    MGPT_REQUIRE(logits, "logits is NULL");
    MGPT_TRY(mgpt_session_prefill(session, SIZE_MAX, NULL));
    MGPT_TRY(mgi_check_finite("the logits", MGPT_F32, session->logits, session->model.vocabulary));
    *logits = session->logits;
    return MGPT_OK;
}

/* ---- Scoring ---- */

/* Scores the tokens from number `*next` on, as far as one pass reaches, each from the window that generation would
 * have drawn it from. A pass that has room takes the last token too, which leaves the session with its logits. */
static mgpt_status score_pass(mgpt_session *self, size_t *next, double *loss) {
    const int32_t *ids = self->ids.items;
    const size_t count = self->ids.count, context = self->options.context;
    const bool is_gpt = mgi_session_has_cache(self);
    size_t rows = size_min(count + 1 - *next, MOST_SCORED_ROWS);
    if (is_gpt) {
        prepare_window(self, *next);
        MGPT_TRY(prefill_rows(self, *next - 1 - self->dropped - self->cached));
        rows = size_min(rows, context - self->cached);
    }
    mgi_workspace *space = &self->scoring;
    mgpt_batch batch = {.sequences = is_gpt ? 1 : rows, .length = is_gpt ? rows : 1};
    MGPT_TRY(prepare_workspace(self, space, batch.sequences, rows));
    if (is_gpt) MGPT_TRY(fill_gpt_rows(self, rows, space->inputs));
    for (size_t row = 0, target = *next; row < rows; row++, target++) {
        if (!is_gpt) fill_mlp_row(self, target, space->inputs + row * context);
        space->targets[row] = target < count ? ids[target] : MGPT_UNSCORED;
    }
    batch.inputs = space->inputs;
    batch.targets = space->targets;
    batch.streams = is_gpt ? &self->cache : NULL;
    mgpt_loss_total total;
    MGPT_TRY(mgpt_predict(space->run, &batch, NULL));
    MGPT_TRY(mgpt_calc_loss(space->run, MGPT_CROSS_ENTROPY, &batch, &total));
    MGPT_TRY(commit_rows(self, rows));
    *loss += total.sum;
    *next += rows;
    if (!is_gpt) mgi_session_fit_window(self, count);
    return *next > count ? keep_logits(self, space->run, rows - 1) : MGPT_OK;
}

mgpt_status mgpt_session_score(mgpt_session *session, size_t first, double *log_probability) {
    MGPT_REQUIRE(session && log_probability, "scoring needs a session and a place for the result");
    MGPT_REQUIRE(first >= 1 && first <= session->ids.count,
                 "first is %zu; it must be from 1 to the session's %zu tokens", first, session->ids.count);
    double loss = 0;
    if (first < session->ids.count) session->has_logits = false;
    for (size_t next = first; next < session->ids.count;) MGPT_TRY(score_pass(session, &next, &loss));
    *log_probability = 0 - loss; /* Unlike −loss, this is never −0. */
    return MGPT_OK;
}
