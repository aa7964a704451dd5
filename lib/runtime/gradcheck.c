/* The gradient check: every element of every gradient, against a central difference of the loss. */
#include "core/checks.h"
#include "runtime/run.h"

#include <math.h>
#include <minigpt/gradcheck.h>
#include <minigpt/random.h>
#include <minigpt/stream.h>
#include <stdio.h>
#include <string.h>

static const double STEP = 1e-6, ABSOLUTE_TOLERANCE = 1e-8;

typedef struct check {
    mgpt_gradcheck_options options;
    mgpt_model *model;
    mgpt_run *run;
    mgpt_stream **streams;
    void *inputs, *targets; /* With no loss, the targets are the coefficients of a linear function. */
    mgpt_batch batch;
    size_t input_count, output_count;
    uint64_t draws;
    double scored;
    mgpt_gradcheck_report worst;
    double worst_excess; /* The error of that element, over what it is allowed. */
} check;

/* The check runs on the host, where a buffer's handle is its address. */
static double *values_of(mgpt_tensor tensor) { return (double *)tensor.buffer->handle + tensor.offset; }

static double uniform(check *self) { return mgpt_random_uniform(self->options.seed, self->draws++); }

/* Never near zero, where a missing term would hide. */
static double nonzero(check *self) {
    const double size = 0.25 + uniform(self);
    return uniform(self) < 0.5 ? -size : size;
}

static void draw_inputs(check *self) {
    for (size_t i = 0; i < self->input_count; i++) {
        if (self->options.input.symbols) {
            ((int32_t *)self->inputs)[i] = (int32_t)(uniform(self) * (double)self->options.input.symbols);
        } else {
            ((double *)self->inputs)[i] = nonzero(self);
        }
    }
}

static void draw_weights_and_targets(check *self) {
    for (mgpt_parameter p = 1; p <= self->model->parameter_count; p++) {
        const model_parameter *parameter = &self->model->parameters[p];
        const mgpt_tensor weight = parameter->weight;
        const bool is_summed = parameter->role == MGPT_ROLE_MATRIX || parameter->role == MGPT_ROLE_HEAD;
        for (size_t i = 0; i < weight.rows * weight.cols; i++)
            values_of(weight)[i] = nonzero(self) / (is_summed ? sqrt((double)weight.cols) : 1);
    }
    const mgpt_loss loss = self->options.loss;
    for (size_t i = 0; i < self->output_count; i++) {
        if (loss == MGPT_CROSS_ENTROPY) {
            ((int32_t *)self->targets)[i] = (int32_t)(uniform(self) * (double)self->model->root->output.width);
        } else {
            ((double *)self->targets)[i] = loss == MGPT_BINARY_CROSS_ENTROPY ? uniform(self) : nonzero(self);
        }
    }
}

static mgpt_status fill_streams(check *self) {
    const mgpt_gradcheck_options *options = &self->options;
    self->batch.streams = self->streams =
        mgpt_allocate(self->model->context, options->sequences, sizeof *self->streams);
    if (!self->streams) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < options->sequences; i++)
        MGPT_TRY(mgpt_stream_create(self->model, options->past + 1, &self->streams[i]));
    for (size_t element = 0; element < options->past; element++) {
        draw_inputs(self);
        MGPT_TRY(mgpt_predict(self->run, &self->batch, NULL));
        for (size_t i = 0; i < options->sequences; i++) MGPT_TRY(mgpt_stream_advance(self->streams[i], 1));
    }
    return MGPT_OK;
}

static mgpt_status prepare(check *self, const mgpt_layer *layers) {
    const mgpt_gradcheck_options *options = &self->options;
    MGPT_TRY(
        mgpt_model_create(layers, &(mgpt_model_options){.input = options->input, .dtype = MGPT_F64}, &self->model));
    self->batch = (mgpt_batch){
        .sequences = options->sequences, .length = options->lengths ? 0 : options->length, .lengths = options->lengths};
    const size_t rows = mgi_batch_rows(&self->batch);
    const mgpt_run_options run = {
        .mode = MGPT_TRAIN_BY_METHOD, .sequences = rows, .threads = 1, .input_gradient = options->input.symbols == 0};
    MGPT_TRY(mgpt_run_create(self->model, &run, &self->run));
    self->input_count = rows * options->input.width;
    self->output_count = (self->model->pooling ? options->sequences : rows) * self->model->root->output.width;
    self->inputs = mgpt_allocate(layers->context, self->input_count, sizeof(double));
    self->targets = mgpt_allocate(layers->context, self->output_count, sizeof(double));
    if (!self->inputs || !self->targets) return MGPT_ERROR_MEMORY;
    self->batch.inputs = self->inputs;
    self->batch.targets = self->targets;
    draw_weights_and_targets(self);
    if (options->streaming) MGPT_TRY(fill_streams(self));
    draw_inputs(self);
    return MGPT_OK;
}

/* The mean loss, with the same dropout masks every time. */
static mgpt_status measure_loss(check *self, double *loss) {
    mgpt_loss_total total = {0, self->output_count};
    mgpt_run_set_noise(self->run, (mgpt_noise){self->options.seed, 0});
    MGPT_TRY(mgpt_forward(self->run, &self->batch));
    if (self->options.loss) {
        MGPT_TRY(mgpt_calc_loss(self->run, self->options.loss, &self->batch, &total));
    } else {
        const double *y = values_of(mgpt_run_output(self->run)), *coefficients = self->targets;
        for (size_t i = 0; i < self->output_count; i++) total.sum += coefficients[i] * y[i];
        MGPT_TRY(mgpt_set_loss(self->run, coefficients, total));
    }
    self->scored = (double)total.count;
    *loss = mgpt_mean_loss(total);
    return MGPT_OK;
}

/* Goes backwards twice. A sound layer leaves twice each parameter's gradient, and its input's gradient once. */
static mgpt_status find_gradients(check *self) {
    double loss = 0, squares = 0;
    for (size_t pass = 0; pass < 2; pass++) {
        MGPT_TRY(measure_loss(self, &loss));
        MGPT_TRY(mgpt_calc_hidden_gradient(self->run));
        if (pass == 0) MGPT_TRY(mgpt_collect(self->run->queue, self->run->gradients.all, NULL, 0, &squares));
        if (squares != 0)
            return MGPT_FAIL(MGPT_ERROR_NUMERIC,
                             "calc_hidden_gradient changed a parameter's gradient; only calc_delta_weights may");
        MGPT_TRY(mgpt_calc_delta_weights(self->run));
    }
    return MGPT_OK;
}

static mgpt_status compare(check *self, const char *name, double *values, mgpt_tensor gradient, double passes) {
    for (size_t i = 0; i < gradient.rows * gradient.cols; i++) {
        const double value = values[i];
        double above = 0, below = 0;
        values[i] = value + STEP;
        MGPT_TRY(measure_loss(self, &above));
        values[i] = value - STEP;
        MGPT_TRY(measure_loss(self, &below));
        values[i] = value;

        const double numeric = (above - below) / (2 * STEP),
                     analytic = values_of(gradient)[i] / (passes * self->scored);
        const double error = fabs(analytic - numeric), size = fmax(fabs(analytic), fabs(numeric));
        const double excess =
            isfinite(error) ? error / fmax(self->options.tolerance * size, ABSOLUTE_TOLERANCE) : INFINITY;
        if (self->worst.checked++ > 0 && excess <= self->worst_excess) continue;
        self->worst_excess = excess;
        self->worst = (mgpt_gradcheck_report){.index = i,
                                              .analytic = analytic,
                                              .numeric = numeric,
                                              .relative_error = error == 0 ? 0 : error / size,
                                              .checked = self->worst.checked};
        snprintf(self->worst.tensor, sizeof self->worst.tensor, "%s", name);
    }
    return MGPT_OK;
}

static mgpt_status compare_all(check *self) {
    MGPT_TRY(find_gradients(self));
    for (mgpt_parameter p = 1; p <= self->model->parameter_count; p++) {
        const model_parameter *parameter = &self->model->parameters[p];
        MGPT_TRY(compare(self, parameter->name, values_of(parameter->weight), mgpt_gradient(self->run, p), 2));
    }
    if (!self->options.input.symbols)
        MGPT_TRY(compare(self, "input", self->inputs, mgpt_run_input_gradient(self->run), 1));
    if (self->worst_excess <= 1) return MGPT_OK;

    const mgpt_gradcheck_report *worst = &self->worst;
    const double ratio = worst->analytic / worst->numeric;
    const char *hint = fabs(ratio - 0.5) < 1e-4 ? "; does calc_delta_weights overwrite where it must add?"
                       : fabs(ratio - 2) < 1e-4 ? "; does calc_hidden_gradient add where it must overwrite?"
                                                : "";
    return MGPT_FAIL(MGPT_ERROR_NUMERIC, "the gradient of %s[%zu] is %.9g, but finite differences give %.9g%s",
                     worst->tensor, worst->index, worst->analytic, worst->numeric, hint);
}

/* The reference device's loops keep no state, so they serve any queue whose buffers are in host memory. */
static mgpt_status run_check(check *self, const mgpt_layer *layers) {
    MGPT_TRY(prepare(self, layers));
    const mgpt_device_type *own = self->run->queue->type;
    self->run->queue->type = mgpt_reference_device();
    const mgpt_status status = compare_all(self);
    self->run->queue->type = own;
    return status;
}

mgpt_status mgpt_check_gradients(const mgpt_layer *layers, const mgpt_gradcheck_options *options,
                                 mgpt_gradcheck_report *report) {
    MGPT_REQUIRE(layers && options, "layers or options is NULL");
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    if (!layers->context->options.device->runs_on_host)
        return MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the gradient check runs on the CPU");
    check self = {.options = *options};
    MGPT_REQUIRE(!options->lengths || options->sequences, "`lengths` needs `sequences`, to say how many there are");
    if (!options->sequences) self.options.sequences = 2;
    if (!options->length) self.options.length = options->streaming ? 1 : 3;
    if (options->tolerance == 0) self.options.tolerance = 1e-5;
    MGPT_REQUIRE(isgreater(self.options.tolerance, 0), "the tolerance must be above 0");
    MGPT_REQUIRE(!options->streaming || (self.options.length == 1 && !options->lengths),
                 "a stream learns from one row at a time, so length must be 1");

    const mgpt_status status = MGI_ON_DEVICE(layers->context, run_check(&self, layers));
    if (report) *report = self.worst;
    for (size_t i = 0; self.streams && i < self.options.sequences; i++) mgpt_stream_destroy(self.streams[i]);
    mgpt_free(self.streams);
    mgpt_free(self.inputs);
    mgpt_free(self.targets);
    mgpt_run_destroy(self.run);
    mgpt_model_destroy(self.model);
    return status;
}
