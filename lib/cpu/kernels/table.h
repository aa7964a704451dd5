/* Compiles every kernel, and lists them in the table that the including file names as KERNEL_TABLE. */
#include "cpu/kernels/activation.h"
#include "cpu/kernels/adam.h"
#include "cpu/kernels/attention.h"
#include "cpu/kernels/lookup.h"
#include "cpu/kernels/loss.h"
#include "cpu/kernels/norm.h"
#include "cpu/kernels/product.h"
#include "cpu/kernels/rotary.h"
#include "cpu/kernels/sums.h"

const mgpt_device_type KERNEL_TABLE = {
    .multiply = multiply,
    .combine = combine,
    .clear = clear,
    .add_row_sums = add_row_sums,
    .collect = collect,
    .activate = activate,
    .activate_gradient = activate_gradient,
    .drop = drop,
    .normalize = normalize,
    .normalize_gradient = normalize_gradient,
    .add_gain_gradient = add_gain_gradient,
    .rotate = rotate,
    .attend = attend,
    .attend_gradient = attend_gradient,
    .gather = gather,
    .scatter_add = scatter_add,
    .score = score,
    .apply_adam = apply_adam,
};
