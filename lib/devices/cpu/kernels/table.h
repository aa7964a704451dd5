/* Compiles every kernel, and lists them in the table that the including file names as KERNEL_TABLE. */
#include "devices/cpu/kernels/activation.h"
#include "devices/cpu/kernels/adam.h"
#include "devices/cpu/kernels/attention.h"
#include "devices/cpu/kernels/lookup.h"
#include "devices/cpu/kernels/loss.h"
#include "devices/cpu/kernels/norm.h"
#include "devices/cpu/kernels/product.h"
#include "devices/cpu/kernels/rotary.h"
#include "devices/cpu/kernels/sums.h"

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
