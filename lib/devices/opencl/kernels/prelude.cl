/* What every kernel starts from. The host defines SIDE, from the device's limits, and the MGPT_ constants.
 *
 * Every work-group is GROUP items in one dimension. No buffer has 2^31 floats, so indices are 32-bit. */
#define GROUP (SIDE * SIDE)
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

/* A tensor is three arguments. An absent one is a null pointer. */
#define TENSOR(type, x) global type *x, uint x##_offset, uint x##_stride
#define MATRIX(x) TENSOR(float, x)
#define AT(x, row, col) x[x##_offset + (row) * x##_stride + (col)]

/* Gives each item one element, with neighbours in a row on neighbouring items. */
#define FOR_MY_ELEMENT(row, col, rows, cols)                                                                           \
    const uint row = (uint)get_global_id(0) / (cols), col = (uint)get_global_id(0) % (cols);                           \
    if (row < (rows))

/* What formulas.h and splitmix.h ask for. */
#define real float
#define vec float
#define uvec uint
#define uint64_t ulong
#define FORMULA static inline
#define vec_exp exp
#define vec_log1p log1p
#define vec_sqrt sqrt
#define vec_from_bits convert_float

FORMULA float splat(float value) { return value; }
FORMULA float pick(bool condition, float if_true, float if_false) { return condition ? if_true : if_false; }
FORMULA float at_least(float x, float low) { return x < low ? low : x; }
FORMULA float at_most(float x, float high) { return x > high ? high : x; }

/* The `lanes` neighbouring items that share one row, a power of two. They take its elements in turn. */
typedef struct crew {
    uint row, lane, lanes;
    uint cols; /* 0 past the last row, where items have no elements but must still reach the barriers. */
} crew;

FORMULA crew my_crew(uint rows, uint cols, uint lanes) {
    const uint per_group = GROUP / lanes, item = (uint)get_local_id(0);
    const uint row = (uint)get_group_id(0) * per_group + item / lanes;
    const crew result = {row, item % lanes, lanes, row < rows ? cols : 0};
    return result;
}

#define FOR_MY_COLS(col, us) for (uint col = (us).lane; col < (us).cols; col += (us).lanes)

/* Gives every item of a crew the sum, or the largest, of their values. The tree's order is fixed. */
FORMULA float reduce(crew us, float value, bool largest, local float *shared) {
    const uint item = (uint)get_local_id(0);
    shared[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = us.lanes / 2; reach > 0; reach /= 2) {
        if (us.lane < reach) {
            shared[item] = largest ? fmax(shared[item], shared[item + reach]) : shared[item] + shared[item + reach];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    const float result = shared[item - us.lane];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); /* What the crew has read may now be overwritten. */
    return result;
}

FORMULA float crew_sum(crew us, float value, local float *shared) { return reduce(us, value, false, shared); }
FORMULA float crew_largest(crew us, float value, local float *shared) { return reduce(us, value, true, shared); }
