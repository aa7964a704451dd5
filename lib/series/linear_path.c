#include "series/linear_path.h"

#include "core/context.h"
#include "core/sizes.h"
#include "series/moments.h"
#include "series/regression.h"

#include <minigpt/ops.h>

#include <string.h>

/* The penalties, as shares of the mean square of a centred input. */
static const double penalties[MGI_PENALTIES] = {1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1};
enum { ON_MEAN, ON_LAST, FILLING_PENALTY = 3, FILLING_ROUNDS = 6 };

/* With this many independent validation windows, they alone judge the regressions. */
static const double enough_windows = 100;

/* One regression, and the memory to solve it in. */
typedef struct solution {
    double *factor;      /* (look_back, look_back) */
    double *weights;     /* (horizon, look_back) */
    double free_weights; /* How many of one step's weights the penalty leaves free. */
} solution;

typedef struct workspace {
    mgpt_context *library, *own_library; /* The second is made if the caller's device has no float64. */
    mgpt_queue *queue;
    mgpt_view memory; /* One row of float64, which holds all the arrays below. */
    size_t context, horizon;
    mgi_moments training, validation;
    double *scratch;            /* (horizon, context) */
    double *centre_products;    /* Σ c·x, then Σ c·y, for each window's centre c. */
    double centre_square;       /* Σ c² */
    size_t look_back, centring; /* Those of the solutions. */
    const double *shares;       /* If not NULL, only the solutions with a share are wanted, and no errors. */
    double training_say;        /* The weight of the training rows in a solution's error. */
    solution solutions[MGI_PENALTIES];
} workspace;

static size_t centre_size(const workspace *work) { return work->centring == ON_MEAN ? work->look_back : 1; }

static void set_centring(workspace *work, size_t look_back, size_t centring) {
    const size_t context = work->context;
    work->look_back = look_back;
    work->centring = centring;
    const size_t size = centre_size(work);
    for (size_t i = 0; i < context + work->horizon; i++) {
        const double *row = i < context ? work->training.xx + i * context : work->training.xy + (i - context) * context;
        work->centre_products[i] = mgi_mean(row + context - size, size);
    }
    work->centre_square = mgi_mean(work->centre_products + context - size, size);
}

/* Σ (a − c)·(b − c), from Σ a·b, for the values at `i` and `j` of a window. */
static double centred(const workspace *work, double sum, size_t i, size_t j) {
    return sum - work->centre_products[i] - work->centre_products[j] + work->centre_square;
}

/* Cholesky's factor F, lower triangular, of XᵀX + λ·I for the centred windows X. Returns λ. */
static double factorize(const workspace *work, double penalty, double *factor) {
    const size_t size = work->look_back;
    const size_t skipped = work->context - size;
    double trace = 0;
    double uncentred = 0;
    for (size_t i = skipped; i < work->context; i++) {
        trace += centred(work, work->training.xx[i * work->context + i], i, i);
        uncentred += work->training.xx[i * work->context + i];
    }
    /* The second term outweighs the rounding of the sums, and the third serves a history that never moves. */
    const double lambda = (penalty * fmax(trace, 0) + 1e-12 * uncentred) / (double)size + 1e-12;
    for (size_t i = skipped; i < work->context; i++) {
        double *row = factor + (i - skipped) * size;
        for (size_t j = skipped; j <= i; j++)
            row[j - skipped] = centred(work, work->training.xx[i * work->context + j], i, j);
    }
    mgi_cholesky(factor, size, lambda);
    return lambda;
}

/* Solves F·Fᵀ·w = Xᵀy for each step ahead, and folds the centring into w. */
static void solve(const workspace *work, size_t penalty, solution *result) {
    const size_t size = work->look_back;
    const size_t skipped = work->context - size;
    const double lambda = factorize(work, penalties[penalty], result->factor);
    if (!work->shares && work->training_say > 0) {
        result->free_weights = (double)size - lambda * mgi_inverse_trace(result->factor, size, result->weights);
    }
    for (size_t h = 0; h < work->horizon; h++) {
        double *w = result->weights + h * size;
        for (size_t i = 0; i < size; i++) {
            const double sum = work->training.xy[h * work->context + skipped + i];
            w[i] = centred(work, sum, skipped + i, work->context + h);
        }
        mgi_cholesky_solve(result->factor, size, w);
        const double to_centre = (1 - mgi_mean(w, size) * (double)size) / (double)centre_size(work);
        for (size_t i = size - centre_size(work); i < size; i++) w[i] += to_centre;
    }
}

/* A matrix in the workspace's memory, as an operand. */
static mgpt_tensor matrix_at(const workspace *work, const double *first, size_t rows, size_t cols, size_t stride) {
    const size_t offset = (size_t)(first - (const double *)work->memory.data);
    return mgpt_cols(mgpt_carve(work->memory.tensor, offset, rows, stride), 0, cols);
}

/* Σ (y − w·x)² = Σ y² − 2·w·Σ x·y + w·(Σ x·xᵀ)·w */
static mgpt_status squared_error(const workspace *work, const mgi_moments *sums, const double *weights, double *error) {
    const size_t size = work->look_back, skipped = work->context - size;
    MGPT_TRY(mgpt_matmul(work->queue, matrix_at(work, weights, work->horizon, size, size),
                         matrix_at(work, sums->xx + skipped * work->context + skipped, size, size, work->context),
                         matrix_at(work, work->scratch, work->horizon, size, size)));
    double sum = sums->yy + mgi_dot(weights, work->scratch, work->horizon * size);
    for (size_t h = 0; h < work->horizon; h++) {
        sum -= 2 * mgi_dot(weights + h * size, sums->xy + h * work->context + skipped, size);
    }
    *error = fmax(sum, 1e-13 * sums->yy + 1e-30);
    return MGPT_OK;
}

/* Gives the logarithm of a solution's error. A few validation rows can favour a poor regression by luck. So the
 * training rows have a say too, through generalised cross-validation: their error, raised by what the free weights
 * could fit of their noise. */
static mgpt_status judge(const workspace *work, const solution *result, double *log_error) {
    double validation = 1, training = 1;
    MGPT_TRY(squared_error(work, &work->validation, result->weights, &validation));
    if (work->training_say > 0) MGPT_TRY(squared_error(work, &work->training, result->weights, &training));
    const double unfitted = fmax(1 - result->free_weights / work->training.windows, 0.05);
    *log_error =
        (1 - work->training_say) * log(validation) + work->training_say * log(training / (unfitted * unfitted));
    return MGPT_OK;
}

static mgpt_status solve_task(void *user, size_t penalty) {
    workspace *work = user;
    if (!work->shares || work->shares[penalty] > 0) solve(work, penalty, &work->solutions[penalty]);
    return MGPT_OK;
}

/* Sums the training windows. Missing targets are filled in rounds, each of which leaves a share of their pull. */
static mgpt_status sum_training(workspace *work, mgi_part part) {
    const size_t bytes = work->horizon * work->context * sizeof(double);
    work->training.part = part;
    const double missing = mgi_limit_windows(&work->training);
    MGPT_TRY(mgi_sum_windows(work->library, &work->training));
    memcpy(work->scratch, work->training.xy, bytes);
    const double yy = work->training.yy;
    double pull = 1;
    for (size_t round = 0; round < FILLING_ROUNDS && pull > 0.002; round++) {
        set_centring(work, work->context, ON_MEAN);
        solve(work, FILLING_PENALTY, &work->solutions[0]);
        memcpy(work->training.xy, work->scratch, bytes);
        work->training.yy = yy;
        mgi_fill_targets(&work->training, work->solutions[0].weights);
        pull *= missing;
    }
    return MGPT_OK;
}

/* The workspace starts as zeros, and is released even after a failure. */
static mgpt_status prepare(mgpt_context *context, const mgi_strands *strands, const mgi_linear_recipe *recipe,
                           workspace *work) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    if (!info.runs_on_host) {
        const mgpt_context_options host = {info.threads, info.memory_limit, .allocator = context->options.allocator};
        MGPT_TRY(mgpt_context_create(&host, &work->own_library));
    }
    work->library = info.runs_on_host ? context : work->own_library;
    work->context = recipe->context;
    work->horizon = recipe->horizon;
    const size_t square = work->context * work->context;
    const size_t pair = square + work->context * work->horizon;
    const size_t size = (MGI_PENALTIES + 3) * pair + work->context + work->horizon;
    MGPT_TRY(mgpt_queue_create(work->library, 0, &work->queue));
    MGPT_TRY(mgpt_tensor_create(work->library, MGPT_F64, 1, size, &work->memory.tensor));
    MGPT_TRY(mgpt_map(work->memory.tensor, MGPT_READ_WRITE, &work->memory));
    double *next = work->memory.data;
    for (size_t i = 0; i < MGI_PENALTIES; i++, next += pair)
        work->solutions[i] = (solution){.factor = next, .weights = next + square};
    work->training = (mgi_moments){strands,    work->context,      work->horizon, .least_past = recipe->least_past,
                                   .xx = next, .xy = next + square};
    work->validation = (mgi_moments){strands,
                                     work->context,
                                     work->horizon,
                                     MGI_VALIDATION,
                                     recipe->least_past,
                                     .xx = next + pair,
                                     .xy = next + pair + square};
    work->scratch = next + 2 * pair;
    work->centre_products = next + 3 * pair;
    return MGPT_OK;
}

/* Passes `status` on. On the host a view needs no unmapping. */
static mgpt_status release(workspace *work, mgpt_status status) {
    mgpt_buffer_destroy(work->memory.tensor.buffer);
    mgpt_queue_destroy(work->queue);
    mgpt_context_destroy(work->own_library);
    return status;
}

static mgpt_status choose(workspace *work, mgi_linear_recipe *recipe) {
    const double judges = mgi_independent_windows(work->training.strands, MGI_VALIDATION, work->horizon);
    /* A regression that is 3% worse than the best gets 1/e of its share, or more where there is little to judge by. */
    const double tolerance = fmax(0.03, 0.15 / sqrt(judges));
    work->training_say = fmax(1 - judges / enough_windows, 0) / 2;
    MGPT_TRY(sum_training(work, MGI_TRAINING));
    mgi_limit_windows(&work->validation);
    MGPT_TRY(mgi_sum_windows(work->library, &work->validation));
    mgi_fill_targets(&work->validation, work->solutions[0].weights);
    size_t used = 0;
    for (; used < MGI_LOOK_BACKS && (used == 0 || work->context >> used >= size_max(recipe->shortest, 2)); used++) {
        for (size_t centring = 0; centring < MGI_CENTRINGS; centring++) {
            double *costs = recipe->shares[used][centring];
            set_centring(work, work->context >> used, centring);
            MGPT_TRY(mgpt_parallel(work->library, MGI_PENALTIES, solve_task, work));
            for (size_t p = 0; p < MGI_PENALTIES; p++) {
                MGPT_TRY(judge(work, &work->solutions[p], &costs[p]));
                costs[p] /= tolerance;
            }
        }
    }
    mgi_share_out((double *)recipe->shares, used * MGI_CENTRINGS * MGI_PENALTIES);
    return MGPT_OK;
}

mgpt_status mgi_choose_linear_path(mgpt_context *context, const mgi_strands *strands, mgi_linear_recipe *recipe) {
    workspace work = {0};
    const mgpt_status status = prepare(context, strands, recipe, &work);
    return release(&work, status == MGPT_OK ? choose(&work, recipe) : status);
}

static mgpt_status fit(workspace *work, mgi_part part, const mgi_linear_recipe *recipe, mgpt_tensor weights) {
    MGPT_TRY(sum_training(work, part));
    double *average = memset(work->scratch, 0, work->horizon * work->context * sizeof *average);
    for (size_t i = 0; i < MGI_LOOK_BACKS && work->context >> i > 0; i++) {
        const size_t size = work->context >> i;
        for (size_t centring = 0; centring < MGI_CENTRINGS; centring++) {
            set_centring(work, size, centring);
            work->shares = recipe->shares[i][centring];
            MGPT_TRY(mgpt_parallel(work->library, MGI_PENALTIES, solve_task, work));
            for (size_t p = 0; p < MGI_PENALTIES; p++) {
                for (size_t h = 0; h < work->horizon && work->shares[p] > 0; h++) {
                    mgi_add_scaled(average + (h + 1) * work->context - size, work->shares[p],
                                   work->solutions[p].weights + h * size, size);
                }
            }
        }
    }
    mgpt_view view;
    MGPT_TRY(mgpt_map(weights, MGPT_WRITE, &view));
    for (size_t i = 0; i < work->context; i++) {
        for (size_t h = 0; h < work->horizon; h++) mgpt_set(view, i, h, average[h * work->context + i]);
    }
    return mgpt_unmap(view);
}

mgpt_status mgi_fit_linear_path(mgpt_context *context, const mgi_strands *strands, mgi_part part,
                                const mgi_linear_recipe *recipe, mgpt_tensor weights) {
    workspace work = {0};
    const mgpt_status status = prepare(context, strands, recipe, &work);
    return release(&work, status == MGPT_OK ? fit(&work, part, recipe, weights) : status);
}
