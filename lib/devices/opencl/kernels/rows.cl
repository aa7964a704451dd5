/* The kernels that sum along rows. The first three arguments are those of my_crew. */

/* Each row of `sums` gets the squares of its own run of `cols` elements, in one long row of `length`. */
KERNEL sum_squares(uint rows, uint cols, uint lanes, MATRIX(x), uint length, MATRIX(sums)) {
    local float shared[GROUP];
    const crew us = my_crew(rows, cols, lanes);
    float sum = 0;
    FOR_MY_COLS(col, us) {
        const float value = us.row * cols + col < length ? AT(x, 0, us.row * cols + col) : 0;
        sum += value * value;
    }
    sum = crew_sum(us, sum, shared);
    if (us.cols && us.lane == 0) AT(sums, us.row, 0) = sum;
}

/* A crew has one group of one row. Each group's gain and bias start `gain_step` after those of the one before.
 * `gain_shift` is the norm's gain_offset, a name that MATRIX(gain) takes. */
KERNEL normalize_rows(uint rows, uint cols, uint lanes, uint groups, uint centred, float epsilon, uint gain_step,
                      float gain_shift, MATRIX(x), MATRIX(gain), MATRIX(bias), MATRIX(statistics), MATRIX(y)) {
    local float shared[GROUP];
    const crew us = my_crew(rows, cols, lanes);
    const uint row = us.row / groups, group = us.row % groups, first = group * cols;

    /* Measuring from the first element gives a constant row a variance of exactly 0, however large it is. */
    const float origin = centred && us.cols ? AT(x, row, first) : 0;
    float sum = 0, squares = 0;
    if (centred) FOR_MY_COLS(col, us) sum += AT(x, row, first + col) - origin;
    const float mean = origin + crew_sum(us, sum, shared) / (float)cols;
    FOR_MY_COLS(col, us) {
        const float offset = AT(x, row, first + col) - mean;
        squares += offset * offset;
    }
    const float scale = 1 / sqrt(crew_sum(us, squares, shared) / (float)cols + epsilon);

    FOR_MY_COLS(col, us) {
        float value = (AT(x, row, first + col) - mean) * scale;
        if (gain) value *= gain_shift + AT(gain, 0, group * gain_step + col);
        if (bias) value += AT(bias, 0, group * gain_step + col);
        AT(y, row, first + col) = value;
    }
    if (us.cols && us.lane == 0) {
        AT(statistics, row, 2 * group) = mean;
        AT(statistics, row, 2 * group + 1) = scale;
    }
}

/* The plain RMS norm of one long row, cut as in sum_squares, whose `sums` it is given. */
KERNEL normalize_runs(uint rows, uint cols, uint lanes, float epsilon, MATRIX(x), uint length, MATRIX(sums),
                      MATRIX(statistics), MATRIX(y)) {
    local float shared[GROUP];
    const crew us = my_crew(rows, cols, lanes);
    float squares = 0;
    for (uint run = us.lane; run < rows; run += lanes) squares += AT(sums, run, 0);
    const float scale = 1 / sqrt(crew_sum(us, squares, shared) / (float)length + epsilon);
    FOR_MY_COLS(col, us) {
        if (us.row * cols + col < length) AT(y, 0, us.row * cols + col) = AT(x, 0, us.row * cols + col) * scale;
    }
    if (get_global_id(0) == 0) {
        AT(statistics, 0, 0) = 0;
        AT(statistics, 0, 1) = scale;
    }
}

KERNEL normalize_gradient(uint rows, uint cols, uint lanes, uint groups, uint centred, uint gain_step,
                          float gain_shift, MATRIX(x), MATRIX(gain), MATRIX(statistics), MATRIX(dy), MATRIX(dx)) {
    local float shared[GROUP];
    const crew us = my_crew(rows, cols, lanes);
    const uint row = us.row / groups, group = us.row % groups, first = group * cols;
    const float mean = us.cols ? AT(statistics, row, 2 * group) : 0;
    const float scale = us.cols ? AT(statistics, row, 2 * group + 1) : 0;

    float sum = 0, sum_gx = 0;
    FOR_MY_COLS(col, us) {
        const float g = AT(dy, row, first + col) * (gain ? gain_shift + AT(gain, 0, group * gain_step + col) : 1);
        sum += g;
        sum_gx += g * (AT(x, row, first + col) - mean);
    }
    const float mean_g = crew_sum(us, centred ? sum : 0, shared) / (float)cols;
    const float mean_gx = crew_sum(us, sum_gx, shared) * scale / (float)cols;
    FOR_MY_COLS(col, us) {
        const float g = AT(dy, row, first + col) * (gain ? gain_shift + AT(gain, 0, group * gain_step + col) : 1);
        AT(dx, row, first + col) = (g - mean_g - (AT(x, row, first + col) - mean) * scale * mean_gx) * scale;
    }
}

/* −log softmax(y)[target], and dy = softmax(y) − onehot(target). */
KERNEL cross_entropy(uint rows, uint cols, uint lanes, MATRIX(y), TENSOR(int, targets), MATRIX(losses), MATRIX(dy)) {
    local float shared[GROUP];
    const crew us = my_crew(rows, cols, lanes);
    const uint target = us.cols ? (uint)AT(targets, us.row, 0) : 0;
    const bool scored = target < cols;

    float largest = -INFINITY, sum = 0;
    FOR_MY_COLS(col, us) largest = fmax(largest, AT(y, us.row, col));
    largest = crew_largest(us, largest, shared);
    FOR_MY_COLS(col, us) sum += exp(AT(y, us.row, col) - largest);
    sum = crew_sum(us, sum, shared);

    FOR_MY_COLS(col, us) {
        const float shifted = AT(y, us.row, col) - largest;
        if (col == (scored ? target : 0)) AT(losses, us.row, 0) = scored ? log(sum) - shifted : 0;
        if (dy) AT(dy, us.row, col) = scored ? exp(shifted) / sum - (col == target ? 1 : 0) : 0;
    }
}

KERNEL elementwise_loss(uint rows, uint cols, uint lanes, uint loss, MATRIX(y), MATRIX(targets), MATRIX(losses),
                        MATRIX(dy)) {
    local float shared[GROUP];
    const crew us = my_crew(rows, cols, lanes);
    float sum = 0;
    FOR_MY_COLS(col, us) {
        const float output = AT(y, us.row, col), target = AT(targets, us.row, col);
        if (!isnan(target)) sum += loss_value(loss, output, target);
        if (dy) AT(dy, us.row, col) = isnan(target) ? 0 : loss_slope(loss, output, target);
    }
    sum = crew_sum(us, sum, shared);
    if (us.cols && us.lane == 0) AT(losses, us.row, 0) = sum;
}

/* dots(row, head) = a·b over that head's columns. */
KERNEL dot_heads(uint rows, uint cols, uint lanes, uint heads, MATRIX(a), MATRIX(b), MATRIX(dots)) {
    local float shared[GROUP];
    const crew us = my_crew(rows, cols, lanes);
    const uint row = us.row / heads, head = us.row % heads;
    float sum = 0;
    FOR_MY_COLS(col, us) sum += AT(a, row, head * cols + col) * AT(b, row, head * cols + col);
    sum = crew_sum(us, sum, shared);
    if (us.cols && us.lane == 0) AT(dots, row, head) = sum;
}
