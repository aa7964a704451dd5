#include "models/text_runner.h"

#include "core/sizes.h"

#include <minigpt/run.h>

#include <stdatomic.h>
#include <string.h>

/* Tokens in a batch: enough that a pass over the weights is cheap beside its work, and few enough to stay in cache. */
enum { BATCH_ROWS = 512 };

/* What one thread needs for a batch of up to `capacity` tokens. */
typedef struct worker {
    size_t capacity;
    mgpt_run *run;
    int32_t *inputs;
    size_t *lengths;
    float *outputs;
} worker;

struct mgi_text_runner {
    const mgpt_model *network;
    size_t worker_count;
    worker workers[];
};

static void clear_worker(worker *self) {
    mgpt_run_destroy(self->run);
    mgpt_free(self->inputs);
    mgpt_free(self->lengths);
    mgpt_free(self->outputs);
    *self = (worker){0};
}

mgpt_status mgi_text_runner_create(const mgpt_model *network, mgi_text_runner **runner) {
    mgpt_context *context = mgpt_model_get_info(network).context;
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    const size_t count = info.runs_on_host ? info.threads : 1;
    *runner = mgpt_allocate(context, 1, sizeof **runner + count * sizeof(worker));
    if (!*runner) return MGPT_ERROR_MEMORY;
    (*runner)->network = network;
    (*runner)->worker_count = count;
    return MGPT_OK;
}

void mgi_text_runner_destroy(mgi_text_runner *runner) {
    for (size_t i = 0; runner && i < runner->worker_count; i++) clear_worker(&runner->workers[i]);
    mgpt_free(runner);
}

/* It starts with no more than is needed: clearing a full batch's memory would add a third to one short text's time. */
static mgpt_status make_room(const mgpt_model *network, worker *self, size_t rows) {
    if (rows <= self->capacity) return MGPT_OK;
    const mgpt_model_info info = mgpt_model_get_info(network);
    const size_t capacity = size_max(rows, size_min(2 * self->capacity, BATCH_ROWS));
    const size_t most_texts = size_min(capacity, BATCH_ROWS);
    clear_worker(self);
    MGPT_TRY(mgpt_run_create(network, &(mgpt_run_options){.sequences = capacity}, &self->run));
    self->inputs = mgpt_allocate(info.context, capacity, sizeof *self->inputs);
    self->lengths = mgpt_allocate(info.context, most_texts, sizeof *self->lengths);
    self->outputs = mgpt_allocate(info.context, most_texts, info.output.width * sizeof *self->outputs);
    if (!self->inputs || !self->lengths || !self->outputs) return MGPT_ERROR_MEMORY;
    self->capacity = capacity;
    return MGPT_OK;
}

/* The texts from place `first` of the sorted order. A text longer than BATCH_ROWS is a batch by itself. */
typedef struct text_batch {
    size_t first, count, rows;
} text_batch;

typedef struct prediction {
    mgi_text_runner *runner;
    const mgi_texts *texts;
    size_t *order;       /* The texts' indices, from the shortest text to the longest. */
    mgi_array batches;   /* Of text_batch. */
    atomic_size_t taken; /* How many batches the workers have begun. */
    float *outputs;
} prediction;

static mgpt_status make_batches(mgpt_context *context, prediction *job) {
    const size_t count = job->texts->ends.count;
    for (size_t i = 0; i < count; i++) job->order[i] = i;
    MGPT_TRY(mgi_texts_sort(context, job->texts, job->order, count));
    for (size_t next = 0; next < count;) {
        text_batch batch = {.first = next};
        do {
            batch.rows += mgi_text_length(job->texts, job->order[next++]);
        } while (next < count && batch.rows + mgi_text_length(job->texts, job->order[next]) <= BATCH_ROWS);
        batch.count = next - batch.first;
        MGPT_TRY(mgi_array_append(context, &job->batches, &batch, 1, sizeof batch));
    }
    return MGPT_OK;
}

static mgpt_status predict_batch(const prediction *job, worker *self, text_batch batch) {
    const size_t *indices = job->order + batch.first, width = mgpt_model_get_info(job->runner->network).output.width;
    MGPT_TRY(make_room(job->runner->network, self, batch.rows));
    mgi_texts_pack(job->texts, indices, batch.count, self->inputs, self->lengths);
    const mgpt_batch packed = {.inputs = self->inputs, .sequences = batch.count, .lengths = self->lengths};
    MGPT_TRY(mgpt_predict(self->run, &packed, self->outputs));
    for (size_t i = 0; i < batch.count; i++)
        memcpy(job->outputs + indices[i] * width, self->outputs + i * width, width * sizeof(float));
    return MGPT_OK;
}

/* The longest texts go first, so that no worker is left with a large batch at the end. */
static mgpt_status work(void *user, size_t index) {
    prediction *job = user;
    const text_batch *batches = job->batches.items;
    for (size_t taken = job->taken++; taken < job->batches.count; taken = job->taken++)
        MGPT_TRY(predict_batch(job, &job->runner->workers[index], batches[job->batches.count - 1 - taken]));
    return MGPT_OK;
}

mgpt_status mgi_text_runner_predict(mgi_text_runner *runner, const mgi_texts *texts, float *outputs) {
    mgpt_context *context = mgpt_model_get_info(runner->network).context;
    prediction job = {.runner = runner, .texts = texts};
    job.outputs = outputs;
    job.order = mgpt_allocate(context, texts->ends.count, sizeof *job.order);
    mgpt_status status = job.order ? make_batches(context, &job) : MGPT_ERROR_MEMORY;
    /* With too few batches for every thread, one worker takes them all, and the threads share each operation. */
    const bool is_spread = runner->worker_count > 1 && job.batches.count >= runner->worker_count;
    if (status == MGPT_OK)
        status = is_spread ? mgpt_parallel(context, runner->worker_count, work, &job) : work(&job, 0);
    mgpt_free(job.order);
    mgpt_free(job.batches.items);
    return status;
}
