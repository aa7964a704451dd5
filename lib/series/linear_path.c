#include "series/linear_path.h"

#include "series/moments.h"
#include "series/regression.h"

#include <string.h>

/* As shares of the mean square of a centred input. */
static const double penalties[MGI_PENALTIES] = {1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1};
enum { ON_MEAN, ON_LAST, FILLING_PENALTY = 3, FILLING_ROUNDS = 6 };

/* With this many independent validation windows, they alone judge the regressions. */
static const double enough_windows = 100;

/* One regression, and the memory to solve it in. */
typedef struct solution {
    double *factor;  /* (look_back, look_back) */
    double *weights; /* (horizon, look_back) */
    double lambda, error;
} solution;

typedef struct workspace {
    mgpt_context *library;
    const mgi_scaled *series;
    size_t context, horizon;
    mgi_moments training, validation;
    double *scratch;            /* (horizon, context) */
    double *centre_products;    /* Σ c·x, then Σ c·y, for each window's centre c. */
    double centre_square;       /* Σ c² */
    size_t look_back, centring; /* Of the solutions. */
    const double *shares;       /* If not NULL, only the solutions with a share are wanted, and no errors. */
    double training_say;        /* The weight of the training rows in a solution's error. */
    solution solutions[MGI_PENALTIES];
} workspace;

static size_t centre_size(const workspace *work) { return work->centring == ON_MEAN ? work->look_back : 1; }

static double mean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return sum / (double)count;
}

static void set_centring(workspace *work, size_t look_back, size_t centring) {
    const size_t context = work->context;
    work->look_back = look_back;
    work->centring = centring;
    const size_t size = centre_size(work);
    for (size_t i = 0; i < context + work->horizon; i++) {
        const double *row = i < context ? work->training.xx + i * context : work->training.xy + (i - context) * context;
        work->centre_products[i] = mean_of(row + context - size, size);
    }
    work->centre_square = mean_of(work->centre_products + context - size, size);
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
    for (size_t i = 0; i < size; i++) {
        double *row = factor + i * size;
        for (size_t j = 0; j <= i; j++) {
            const double sum = work->training.xx[(skipped + i) * work->context + skipped + j];
            const double rest = centred(work, sum, skipped + i, skipped + j) - mgi_dot(row, factor + j * size, j);
            row[j] = j < i ? rest / factor[j * size + j] : sqrt(fmax(rest, 0) + lambda);
        }
    }
    return lambda;
}

/* Solves F·Fᵀ·w = Xᵀy for each step ahead, and folds the centring into w. */
static void solve(const workspace *work, size_t penalty, solution *result) {
    const size_t size = work->look_back;
    const size_t skipped = work->context - size;
    const double *factor = result->factor;
    result->lambda = factorize(work, penalties[penalty], result->factor);
    for (size_t h = 0; h < work->horizon; h++) {
        double *w = result->weights + h * size;
        for (size_t i = 0; i < size; i++) {
            const double sum = work->training.xy[h * work->context + skipped + i];
            w[i] = centred(work, sum, skipped + i, work->context + h) - mgi_dot(factor + i * size, w, i);
            w[i] /= factor[i * size + i];
        }
        for (size_t i = size; i-- > 0;) {
            w[i] /= factor[i * size + i];
            mgi_add_scaled(w, -w[i], factor + i * size, i);
        }
        const double to_centre = (1 - mean_of(w, size) * (double)size) / (double)centre_size(work);
        for (size_t i = size - centre_size(work); i < size; i++) w[i] += to_centre;
    }
}

/* Σ (y − w·x)² = Σ y² − 2·w·Σ x·y + w·(Σ x·xᵀ)·w */
static double squared_error(const workspace *work, const mgi_moments *sums, const double *weights) {
    const size_t size = work->look_back;
    const size_t skipped = work->context - size;
    double error = sums->yy;
    for (size_t h = 0; h < work->horizon; h++) {
        const double *w = weights + h * size;
        error -= 2 * mgi_dot(w, sums->xy + h * work->context + skipped, size);
        for (size_t i = 0; i < size; i++) {
            const double *row = sums->xx + (skipped + i) * work->context + skipped;
            error += w[i] * (2 * mgi_dot(row, w, i) + row[i] * w[i]);
        }
    }
    return fmax(error, 1e-13 * sums->yy + 1e-30);
}

/* How many weights the penalty leaves free: size − λ·trace((F·Fᵀ)⁻¹), where the trace is the sum of F⁻¹'s squares. */
static double free_weights(const solution *result, size_t size) {
    double trace = 0;
    double column[MGPT_MAX_SERIES_CONTEXT];
    for (size_t j = 0; j < size; j++) {
        for (size_t i = j; i < size; i++) {
            const double *row = result->factor + i * size;
            column[i] = ((i == j) - mgi_dot(row + j, column + j, i - j)) / row[i];
        }
        trace += mgi_dot(column + j, column + j, size - j);
    }
    return (double)size - result->lambda * trace;
}

/* A few validation rows can favour a poor regression by luck. So the training rows have a say too, through generalised
 * cross-validation: their error, raised by what the free weights could fit of their noise. */
static double judge(const workspace *work, const solution *result) {
    const double validation = squared_error(work, &work->validation, result->weights);
    if (work->training_say == 0) return validation;
    const double windows = (double)((work->training.end - work->training.first) * work->series->channels);
    const double unfitted = fmax(1 - free_weights(result, work->look_back) / windows, 0.05);
    const double training = squared_error(work, &work->training, result->weights) / (unfitted * unfitted);
    return pow(validation, 1 - work->training_say) * pow(training, work->training_say);
}

static mgpt_status solve_task(void *user, size_t penalty) {
    workspace *work = user;
    if (work->shares && work->shares[penalty] == 0) return MGPT_OK;
    solve(work, penalty, &work->solutions[penalty]);
    if (!work->shares) work->solutions[penalty].error = judge(work, &work->solutions[penalty]);
    return MGPT_OK;
}

/* Sums the training windows. Missing targets are filled in rounds, each of which leaves a share of their pull. */
static mgpt_status sum_training(workspace *work, size_t rows) {
    const size_t bytes = work->horizon * work->context * sizeof(double);
    work->training.first = work->context;
    work->training.end = rows - work->horizon + 1;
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

/* Returns the one allocation behind all of the workspace's arrays. */
static double *prepare(mgpt_context *context, const mgi_scaled *series, const mgi_linear_recipe *recipe,
                       workspace *work) {
    *work = (workspace){context, series, .context = recipe->context, .horizon = recipe->horizon};
    const size_t square = work->context * work->context;
    const size_t pair = square + work->context * work->horizon;
    double *memory = mgpt_allocate(context, (MGI_PENALTIES + 3) * pair + work->context + work->horizon, sizeof *memory);
    if (!memory) return NULL;
    double *next = memory;
    for (size_t i = 0; i < MGI_PENALTIES; i++, next += pair)
        work->solutions[i] = (solution){.factor = next, .weights = next + square};
    work->training = (mgi_moments){series, work->context, work->horizon, .xx = next, .xy = next + square};
    work->validation =
        (mgi_moments){series, work->context, work->horizon, .xx = next + pair, .xy = next + pair + square};
    work->scratch = next + 2 * pair;
    work->centre_products = next + 3 * pair;
    return memory;
}

/* Turns errors into shares. A regression that is 3% worse than the best gets 1/e of its share, or more than that where
 * there is little to judge by. */
static void share_out(double *values, size_t count, double independent_windows) {
    const double tolerance = fmax(0.03, 0.15 / sqrt(independent_windows));
    double best = INFINITY;
    for (size_t i = 0; i < count; i++) best = values[i] > 0 ? fmin(best, values[i]) : best;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        const double excess = values[i] > 0 ? log(values[i] / best) / tolerance : (double)INFINITY;
        values[i] = excess < 6 ? exp(-excess) : 0;
        total += values[i];
    }
    for (size_t i = 0; i < count; i++) values[i] /= total;
}

static mgpt_status choose(workspace *work, mgpt_split split, mgi_linear_recipe *recipe) {
    const double judges = mgi_independent_windows(split, work->series->channels, work->horizon);
    work->training_say = fmax(1 - judges / enough_windows, 0) / 2;
    MGPT_TRY(sum_training(work, split.train));
    work->validation.first = split.train;
    work->validation.end = split.train + split.validation - work->horizon + 1;
    mgi_limit_windows(&work->validation);
    MGPT_TRY(mgi_sum_windows(work->library, &work->validation));
    mgi_fill_targets(&work->validation, work->solutions[0].weights);
    for (size_t i = 0; i < MGI_LOOK_BACKS && (i == 0 || work->context >> i >= 2); i++) {
        for (size_t centring = 0; centring < MGI_CENTRINGS; centring++) {
            set_centring(work, work->context >> i, centring);
            MGPT_TRY(mgpt_parallel(work->library, MGI_PENALTIES, solve_task, work));
            for (size_t p = 0; p < MGI_PENALTIES; p++) recipe->shares[i][centring][p] = work->solutions[p].error;
        }
    }
    share_out((double *)recipe->shares, sizeof recipe->shares / sizeof(double), judges);
    return MGPT_OK;
}

mgpt_status mgi_choose_linear_path(mgpt_context *context, const mgi_scaled *series, mgpt_split split,
                                   mgi_linear_recipe *recipe) {
    workspace work;
    double *memory = prepare(context, series, recipe, &work);
    const mgpt_status status = memory ? choose(&work, split, recipe) : MGPT_ERROR_MEMORY;
    mgpt_free(memory);
    return status;
}

static mgpt_status fit(workspace *work, size_t rows, const mgi_linear_recipe *recipe, mgpt_tensor weights) {
    MGPT_TRY(sum_training(work, rows));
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

mgpt_status mgi_fit_linear_path(mgpt_context *context, const mgi_scaled *series, size_t rows,
                                const mgi_linear_recipe *recipe, mgpt_tensor weights) {
    workspace work;
    double *memory = prepare(context, series, recipe, &work);
    const mgpt_status status = memory ? fit(&work, rows, recipe, weights) : MGPT_ERROR_MEMORY;
    mgpt_free(memory);
    return status;
}
