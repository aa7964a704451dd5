/* Checks each operation's arguments, once for all devices, and hands it to the queue's device. */
#include "core/context.h"
#include "core/dtype.h"
#include "core/operations.h"
#include "core/tensor.h"

#define DISPATCH(operation, ...)                                                                                       \
    (queue->type->operation                                                                                            \
         ? MGI_ON_DEVICE(queue->context, queue->type->operation(queue, __VA_ARGS__))                                   \
         : MGPT_FAIL(MGPT_ERROR_UNSUPPORTED, "the device %s has no " #operation, queue->type->name))

/* mgpt_device_type spells the operations out, for those who write a device. These hold it to the list. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CHECK_MEMBER(name, result, parameters, arguments)                                                              \
    _Static_assert(_Generic((mgpt_device_type){0}.name, mgpt_status(*) parameters : 1, default : 0),                   \
                   #name " has other parameters in mgpt_device_type");
// NOLINTEND(bugprone-macro-parentheses)
#define NUMBER(name, ...) OPERATION_##name,
MGI_EACH_OPERATION(CHECK_MEMBER)
enum { MGI_EACH_OPERATION(NUMBER) OPERATION_COUNT, OTHER_MEMBERS = 2 /* pack_weights and has_fast_bf16 */ };
_Static_assert(sizeof(mgpt_device_type) - offsetof(mgpt_device_type, multiply) ==
                   (OPERATION_COUNT + OTHER_MEMBERS) * sizeof(void (*)(void)),
               "mgpt_device_type has a member that MGI_EACH_OPERATION lacks");

/* What an operation asks of a tensor, besides its shape and type. */
enum { READ = 0, WRITTEN = 1, OPTIONAL = 2, ANY_LAYOUT = 4, NO_GAPS = 8 };

mgpt_status mgi_check_device_type(const mgpt_device_type *type) {
    MGPT_REQUIRE(type->name && type->open && type->close && type->describe && type->create_buffer &&
                     type->destroy_buffer && type->map && type->unmap && type->create_queue && type->destroy_queue,
                 "the device type lacks its name, or a function for itself, its buffers or its queues");
    return MGPT_OK;
}

static mgpt_status explain(const char *name, const mgpt_tensor *tensor, size_t rows, size_t cols, mgpt_dtype dtype) {
    MGPT_REQUIRE(tensor->buffer, "%s is absent", name);
    MGPT_REQUIRE(tensor->rows == rows && tensor->cols == cols, "%s has the shape (%zu, %zu), but must be (%zu, %zu)",
                 name, tensor->rows, tensor->cols, rows, cols);
    MGPT_REQUIRE(tensor->dtype == dtype, "%s holds %s, but must hold %s", name, mgpt_dtype_name(tensor->dtype),
                 mgpt_dtype_name(dtype));
    MGPT_REQUIRE(tensor_is_sound(tensor), "%s reaches outside its buffer", name);
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT,
                     "%s cannot be used here: it is transposed, has gaps, is read-only or is from another context",
                     name);
}

static inline mgpt_status expect(const mgpt_queue *queue, const char *name, const mgpt_tensor *tensor, size_t rows,
                                 size_t cols, mgpt_dtype dtype, unsigned use) {
    if (!tensor->buffer) return use & OPTIONAL ? MGPT_OK : explain(name, tensor, rows, cols, dtype);
    const bool fits = tensor->rows == rows && tensor->cols == cols && tensor->dtype == dtype &&
                      tensor_is_sound(tensor) && tensor->buffer->context == queue->context &&
                      (!tensor->transposed || (use & ANY_LAYOUT)) && !((use & WRITTEN) && tensor->buffer->borrowed) &&
                      (!(use & NO_GAPS) || tensor->stride == cols || rows <= 1);
    return fits ? MGPT_OK : explain(name, tensor, rows, cols, dtype);
}

/* These use `queue`, and `type`, which is the operation's real type. */
#define EXPECT_OF(dtype, tensor, rows, cols, use) MGPT_TRY(expect(queue, #tensor, &(tensor), rows, cols, dtype, use))
#define EXPECT(tensor, rows, cols, use) EXPECT_OF(type, tensor, rows, cols, use)
#define EXPECT_LIKE(tensor, other, use) EXPECT(tensor, (other).rows, (other).cols, use)

static mgpt_dtype real_type(mgpt_tensor tensor) { return tensor.dtype == MGPT_F64 ? MGPT_F64 : MGPT_F32; }
static bool is_void(mgpt_tensor result) { return !result.buffer || result.rows == 0 || result.cols == 0; }

/* Weights may have low precision where the arithmetic is in float32. */
static mgpt_dtype weight_type(mgpt_tensor weights, mgpt_dtype type) {
    return type == MGPT_F32 && dtype_is_low_precision(weights.dtype) ? weights.dtype : type;
}

mgpt_status mgpt_multiply(mgpt_queue *queue, const mgpt_product *product) {
    if (is_void(product->c)) return MGPT_OK;
    const mgpt_dtype type = real_type(product->c);
    const size_t rows = product->c.rows, cols = product->c.cols, depth = product->a.cols;
    EXPECT(product->a, rows, depth, ANY_LAYOUT);
    EXPECT_OF(weight_type(product->b, type), product->b, depth, cols, ANY_LAYOUT);
    EXPECT(product->c, rows, cols, WRITTEN);
    EXPECT(product->bias, 1, cols, OPTIONAL);
    MGPT_REQUIRE(depth > 0 && (rows | depth | product->a.stride | product->b.stride | product->c.stride) <= INT32_MAX,
                 "the sizes and strides of a product must be from 1 to 2^31 - 1");
    MGPT_TRY(mgi_check_precision(product->precision));
    mgpt_product settled = *product;
    if (settled.precision == MGPT_PRECISION_AUTO) settled.precision = queue->precision;
    return DISPATCH(multiply, &settled);
}

mgpt_status mgpt_matmul(mgpt_queue *queue, mgpt_tensor a, mgpt_tensor b, mgpt_tensor c) {
    return mgpt_multiply(queue, &(mgpt_product){.a = a, .b = b, .c = c, .bias = mgpt_absent(), .alpha = 1, .beta = 0});
}

mgpt_status mgpt_matmul_add(mgpt_queue *queue, mgpt_tensor a, mgpt_tensor b, mgpt_tensor c) {
    return mgpt_multiply(queue, &(mgpt_product){.a = a, .b = b, .c = c, .bias = mgpt_absent(), .alpha = 1, .beta = 1});
}

static mgpt_status check_repeats(size_t rows, size_t period) {
    MGPT_REQUIRE(period > 0 && rows % period == 0, "%zu rows do not repeat evenly over %zu", period, rows);
    return MGPT_OK;
}

mgpt_status mgpt_combine(mgpt_queue *queue, double alpha, mgpt_tensor a, double beta, mgpt_tensor b, mgpt_tensor y) {
    if (is_void(y)) return MGPT_OK;
    const mgpt_dtype type = real_type(y);
    EXPECT_LIKE(a, y, READ);
    EXPECT(b, b.rows, y.cols, OPTIONAL);
    EXPECT_LIKE(y, y, WRITTEN);
    if (mgpt_present(b) && b.rows != y.rows) MGPT_TRY(check_repeats(y.rows, b.rows));
    return DISPATCH(combine, alpha, a, beta, b, y);
}

mgpt_status mgpt_add(mgpt_queue *queue, mgpt_tensor a, mgpt_tensor b, mgpt_tensor y) {
    return mgpt_combine(queue, 1, a, 1, b, y);
}

mgpt_status mgpt_copy(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor y) {
    return mgpt_combine(queue, 1, x, 0, mgpt_absent(), y);
}

mgpt_status mgpt_clear(mgpt_queue *queue, mgpt_tensor y) {
    if (is_void(y)) return MGPT_OK;
    EXPECT_OF(real_type(y), y, y.rows, y.cols, WRITTEN);
    return DISPATCH(clear, y);
}

mgpt_status mgpt_add_row_sums(mgpt_queue *queue, mgpt_tensor x, mgpt_tensor sums) {
    if (is_void(sums) || x.rows == 0) return MGPT_OK;
    const mgpt_dtype type = real_type(sums);
    EXPECT(x, x.rows, sums.cols, READ);
    EXPECT_LIKE(sums, sums, WRITTEN);
    MGPT_TRY(check_repeats(x.rows, sums.rows));
    return DISPATCH(add_row_sums, x, sums);
}

mgpt_status mgpt_collect(mgpt_queue *queue, mgpt_tensor total, const mgpt_tensor *others, size_t count,
                         double *sum_of_squares) {
    MGPT_REQUIRE(sum_of_squares && (others || count == 0), "others or sum_of_squares is NULL");
    *sum_of_squares = 0;
    if (is_void(total)) return MGPT_OK;
    const mgpt_dtype type = real_type(total);
    EXPECT(total, 1, total.cols, count ? WRITTEN : READ);
    for (size_t i = 0; i < count; i++) EXPECT_LIKE(others[i], total, WRITTEN);
    return DISPATCH(collect, total, others, count, sum_of_squares);
}

static mgpt_status check_activation(const mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y,
                                    unsigned use) {
    MGPT_REQUIRE(f >= MGPT_IDENTITY && f <= MGPT_GEGLU, "activation %d is unknown", (int)f);
    const mgpt_dtype type = real_type(y);
    EXPECT(x, y.rows, mgpt_activation_is_gated(f) ? 2 * y.cols : y.cols, READ);
    EXPECT_LIKE(y, y, use);
    return MGPT_OK;
}

mgpt_status mgpt_activate(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor y) {
    if (is_void(y)) return MGPT_OK;
    MGPT_TRY(check_activation(queue, f, x, y, WRITTEN));
    return DISPATCH(activate, f, x, y);
}

mgpt_status mgpt_activate_gradient(mgpt_queue *queue, mgpt_activation f, mgpt_tensor x, mgpt_tensor dy,
                                   mgpt_tensor dx) {
    if (is_void(dx)) return MGPT_OK;
    MGPT_TRY(check_activation(queue, f, x, dy, READ));
    EXPECT_OF(x.dtype, dx, x.rows, x.cols, WRITTEN);
    return DISPATCH(activate_gradient, f, x, dy, dx);
}

mgpt_status mgpt_drop(mgpt_queue *queue, double probability, mgpt_noise noise, mgpt_tensor x, mgpt_tensor y) {
    if (is_void(y)) return MGPT_OK;
    MGPT_REQUIRE(isgreaterequal(probability, 0) && probability < 1, "a dropout probability must be from 0 to below 1");
    const mgpt_dtype type = real_type(y);
    EXPECT_LIKE(x, y, READ);
    EXPECT_LIKE(y, y, WRITTEN);
    return DISPATCH(drop, probability, noise, x, y);
}

/* `y` is the output or its gradient. */
static mgpt_status check_norm(const mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y, unsigned use) {
    MGPT_REQUIRE(norm->groups > 0 && y.cols % norm->groups == 0, "%zu groups do not divide a row of %zu", norm->groups,
                 y.cols);
    const mgpt_dtype type = real_type(y);
    EXPECT_LIKE(norm->x, y, READ);
    const size_t gain_width = norm->shares_gain ? y.cols / norm->groups : y.cols;
    EXPECT(norm->gain, 1, gain_width, OPTIONAL);
    EXPECT(norm->bias, 1, gain_width, OPTIONAL);
    EXPECT(norm->statistics, y.rows, 2 * norm->groups, use);
    EXPECT_LIKE(y, y, use);
    return MGPT_OK;
}

mgpt_status mgpt_normalize(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor y) {
    if (is_void(y)) return MGPT_OK;
    MGPT_TRY(check_norm(queue, norm, y, WRITTEN));
    return DISPATCH(normalize, norm, y);
}

mgpt_status mgpt_normalize_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy, mgpt_tensor dx) {
    if (is_void(dx)) return MGPT_OK;
    MGPT_TRY(check_norm(queue, norm, dy, READ));
    EXPECT_OF(dy.dtype, dx, dy.rows, dy.cols, WRITTEN);
    return DISPATCH(normalize_gradient, norm, dy, dx);
}

mgpt_status mgpt_add_gain_gradient(mgpt_queue *queue, const mgpt_normalization *norm, mgpt_tensor dy,
                                   mgpt_tensor dgain) {
    if (is_void(dgain) || dy.rows == 0) return MGPT_OK;
    MGPT_REQUIRE(norm->groups == 1, "a gain's gradient needs one group, not %zu", norm->groups);
    MGPT_TRY(check_norm(queue, norm, dy, READ));
    EXPECT_OF(dy.dtype, dgain, 1, dy.cols, WRITTEN);
    return DISPATCH(add_gain_gradient, norm, dy, dgain);
}

static mgpt_status check_heads(mgpt_sequences sequences, size_t head_size, mgpt_tensor x) {
    MGPT_REQUIRE(size_multiply(sequences.count, sequences.length) == x.rows,
                 "%zu sequences of %zu rows do not make the tensor's %zu", sequences.count, sequences.length, x.rows);
    MGPT_REQUIRE(head_size > 0 && head_size <= MGPT_MAX_HEAD_SIZE && x.cols > 0 && x.cols % head_size == 0,
                 "the head size is %zu, but must divide %zu and be at most %d", head_size, x.cols, MGPT_MAX_HEAD_SIZE);
    return MGPT_OK;
}

mgpt_status mgpt_rotate(mgpt_queue *queue, const mgpt_rotation *rotation, mgpt_tensor x, mgpt_tensor y) {
    if (is_void(y)) return MGPT_OK;
    MGPT_TRY(check_heads(rotation->sequences, rotation->head_size, y));
    MGPT_REQUIRE(rotation->head_size % 2 == 0 && isgreater(rotation->base, 0),
                 "a rotation needs an even head size and a base above 0");
    const mgpt_dtype type = real_type(y);
    EXPECT_LIKE(x, y, READ);
    EXPECT_LIKE(y, y, WRITTEN);
    return DISPATCH(rotate, rotation, x, y);
}

mgpt_ring mgpt_stream_ring(const mgpt_stream *stream, size_t ring) {
    const mgpt_stream_view *view = mgpt_view_of_stream(stream);
    if (ring >= view->ring_count) return (mgpt_ring){.slots = 0};
    mgpt_ring found = view->rings[ring];
    found.seen = view->seen;
    return found;
}

static mgpt_status check_kv_cache(const mgpt_queue *queue, const mgpt_attention *attention, mgpt_ring cache) {
    const size_t length = attention->sequences.length;
    const bool may_be_half = attention->k.dtype == MGPT_F32 && queue->type->runs_on_host;
    const mgpt_dtype type = may_be_half && cache.keys.dtype == MGPT_F16 ? MGPT_F16 : attention->k.dtype;
    EXPECT(cache.keys, attention->k.cols * cache.blocks, MGPT_RING_BLOCK, WRITTEN);
    const bool may_wrap = length == 1 && (!attention->window || attention->window >= cache.slots);
    MGPT_REQUIRE(may_wrap || cache.seen + length <= cache.slots,
                 "%zu rows at once would overrun a KV cache of %zu; give one row at a time", length, cache.slots);
    return MGPT_OK;
}

static mgpt_status check_attention(const mgpt_queue *queue, const mgpt_attention *attention, unsigned use) {
    const mgpt_tensor q = attention->q, k = attention->k;
    const mgpt_sequences sequences = attention->sequences;
    MGPT_TRY(check_heads(sequences, attention->head_size, q));
    MGPT_TRY(check_heads(sequences, attention->head_size, k));
    MGPT_REQUIRE(q.cols % k.cols == 0, "the heads of k must divide the heads of q");
    MGPT_REQUIRE(!attention->bidirectional || (!attention->window && !sequences.streams),
                 "bidirectional attention takes no window and no streams");
    const mgpt_dtype type = real_type(q);
    EXPECT_LIKE(q, q, READ);
    EXPECT_LIKE(k, k, READ);
    EXPECT_LIKE(attention->v, k, READ);
    EXPECT_LIKE(attention->output, q, use);
    EXPECT(attention->log_sums, q.rows, q.cols / attention->head_size, use);
    for (size_t i = 0; sequences.streams && i < sequences.count; i++)
        MGPT_TRY(check_kv_cache(queue, attention, mgpt_stream_ring(sequences.streams[i], attention->ring)));
    return MGPT_OK;
}

mgpt_status mgpt_attend(mgpt_queue *queue, const mgpt_attention *attention) {
    if (is_void(attention->output)) return MGPT_OK;
    MGPT_TRY(check_attention(queue, attention, WRITTEN));
    return DISPATCH(attend, attention);
}

mgpt_status mgpt_attend_gradient(mgpt_queue *queue, const mgpt_attention *attention, mgpt_tensor doutput,
                                 mgpt_tensor dq, mgpt_tensor dk, mgpt_tensor dv) {
    if (is_void(dq)) return MGPT_OK;
    MGPT_TRY(check_attention(queue, attention, READ));
    MGPT_REQUIRE(!attention->sequences.streams || attention->sequences.length == 1,
                 "a stream learns from one row at a time, not %zu", attention->sequences.length);
    const mgpt_dtype type = attention->q.dtype;
    EXPECT_LIKE(doutput, attention->q, READ);
    EXPECT_LIKE(dq, attention->q, WRITTEN);
    EXPECT_LIKE(dk, attention->k, WRITTEN);
    EXPECT_LIKE(dv, attention->k, WRITTEN);
    return DISPATCH(attend_gradient, attention, doutput, dq, dk, dv);
}

mgpt_status mgpt_gather(mgpt_queue *queue, mgpt_tensor table, mgpt_tensor ids, mgpt_tensor y) {
    if (is_void(y)) return MGPT_OK;
    const mgpt_dtype type = real_type(y);
    EXPECT_OF(weight_type(table, type), table, table.rows, table.cols, READ);
    EXPECT_OF(MGPT_I32, ids, y.rows, ids.cols, READ);
    EXPECT(y, y.rows, size_multiply(ids.cols, table.cols), WRITTEN);
    return DISPATCH(gather, table, ids, y);
}

mgpt_status mgpt_scatter_add(mgpt_queue *queue, mgpt_tensor ids, mgpt_tensor dy, mgpt_tensor dtable) {
    if (is_void(dtable) || ids.rows == 0) return MGPT_OK;
    const mgpt_dtype type = real_type(dtable);
    EXPECT_OF(MGPT_I32, ids, ids.rows, ids.cols, READ);
    EXPECT(dy, ids.rows, size_multiply(ids.cols, dtable.cols), READ);
    EXPECT_LIKE(dtable, dtable, WRITTEN);
    return DISPATCH(scatter_add, ids, dy, dtable);
}

mgpt_status mgi_check_loss_is_known(mgpt_loss loss) {
    MGPT_REQUIRE(loss >= MGPT_CROSS_ENTROPY && loss <= MGPT_BINARY_CROSS_ENTROPY,
                 "loss %d is unknown; give one such as MGPT_CROSS_ENTROPY or MGPT_MSE", (int)loss);
    return MGPT_OK;
}

mgpt_status mgpt_score(mgpt_queue *queue, mgpt_loss loss, mgpt_tensor y, mgpt_tensor targets, mgpt_tensor losses,
                       mgpt_tensor dy) {
    MGPT_TRY(mgi_check_loss_is_known(loss));
    if (is_void(losses)) return MGPT_OK;
    const mgpt_dtype type = real_type(y);
    const bool takes_ids = loss == MGPT_CROSS_ENTROPY;
    EXPECT(y, y.rows, size_max(y.cols, 1), READ);
    EXPECT_OF(takes_ids ? MGPT_I32 : type, targets, y.rows, takes_ids ? 1 : y.cols, READ);
    EXPECT(losses, y.rows, 1, WRITTEN);
    EXPECT_LIKE(dy, y, WRITTEN | OPTIONAL);
    return DISPATCH(score, loss, y, targets, losses, dy);
}

mgpt_status mgpt_apply_adam(mgpt_queue *queue, const mgpt_adam_update *update) {
    if (is_void(update->weight)) return MGPT_OK;
    const mgpt_dtype type = real_type(update->weight);
    EXPECT_LIKE(update->weight, update->weight, WRITTEN | NO_GAPS);
    EXPECT_LIKE(update->gradient, update->weight, WRITTEN | NO_GAPS);
    EXPECT_LIKE(update->mean, update->weight, WRITTEN | NO_GAPS);
    EXPECT_LIKE(update->square, update->weight, WRITTEN | NO_GAPS);
    return DISPATCH(apply_adam, update);
}
