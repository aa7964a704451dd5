#include "projection.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 500 };

typedef struct cloud {
    double *points; /* (count, width) */
    size_t count, width;
} cloud;

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

static void add_scaled(double *sum, double scale, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) sum[i] += scale * values[i];
}

static double *point(cloud all, size_t index) { return all.points + index * all.width; }

static void centre(cloud all, double *mean) {
    for (size_t i = 0; i < all.count; i++) add_scaled(mean, 1 / (double)all.count, point(all, i), all.width);
    for (size_t i = 0; i < all.count; i++) add_scaled(point(all, i), -1, mean, all.width);
}

/* Power iteration: direction ← Xᵀ·X·direction, until the spread along it stops growing. The points then lose their
 * part along it, so that the next call finds the next component. Returns the sum of the squared coordinates. */
static double take_component(cloud all, double *direction, double *coordinates) {
    double spread = 0;
    for (size_t i = 0; i < all.count; i++) coordinates[i] = sin((double)(i + 1) * (double)(i + 1));
    for (int round = 0; round < MOST_ROUNDS; round++) {
        memset(direction, 0, all.width * sizeof *direction);
        for (size_t i = 0; i < all.count; i++) add_scaled(direction, coordinates[i], point(all, i), all.width);
        const double length = sqrt(dot(direction, direction, all.width));
        for (size_t i = 0; i < all.width && length > 0; i++) direction[i] /= length;
        for (size_t i = 0; i < all.count; i++) coordinates[i] = dot(point(all, i), direction, all.width);
        const double before = spread;
        spread = dot(coordinates, coordinates, all.count);
        if (spread - before <= 1e-10 * spread) break;
    }
    for (size_t i = 0; i < all.count; i++) add_scaled(point(all, i), -coordinates[i], direction, all.width);
    return spread;
}

mgpt_status cli_project(mgpt_context *context, double *points, size_t count, size_t width, double *x, double *y,
                        double shares[2]) {
    double *scratch = mgpt_allocate(context, width, sizeof *scratch);
    if (!scratch) return MGPT_ERROR_MEMORY;
    const cloud all = {points, count, width};
    centre(all, scratch);
    const double total = fmax(dot(points, points, count * width), MGPT_ZERO);
    shares[0] = take_component(all, scratch, x) / total;
    shares[1] = take_component(all, scratch, y) / total;
    mgpt_free(scratch);
    return MGPT_OK;
}
