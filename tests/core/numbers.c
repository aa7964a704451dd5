/* Random numbers, and conversions between element types. */
#include "support/support.h"

#include <math.h>
#include <string.h>

enum { DRAWS = 40000 };

static void random_bits_are_fair_and_unrelated(void **state) {
    (void)state;
    for (int bit = 0; bit < 64; bit += 7) {
        double ones = 0, as_next_index = 0, as_next_key = 0, as_swapped = 0;
        for (uint64_t i = 0; i < DRAWS; i++) {
            const uint64_t key = i % 200, index = 200 + i / 200, bits = mgpt_random(key, index);
            ones += (double)(bits >> bit & 1);
            as_next_index += (double)((bits ^ mgpt_random(key, index + 1)) >> bit & 1);
            as_next_key += (double)((bits ^ mgpt_random(key + 1, index)) >> bit & 1);
            as_swapped += (double)((bits ^ mgpt_random(index, key)) >> bit & 1);
        }
        assert_near(ones / DRAWS, 0.5, 0.012);
        assert_near(as_next_index / DRAWS, 0.5, 0.012);
        assert_near(as_next_key / DRAWS, 0.5, 0.012);
        assert_near(as_swapped / DRAWS, 0.5, 0.012);
    }
}

static void the_distributions_have_their_moments(void **state) {
    (void)state;
    double uniform_mean = 0, mean = 0, variance = 0, fourth = 0, faces[6] = {0}, low_third = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        const double uniform = mgpt_random_uniform(0, i), normal = mgpt_random_normal(0, i);
        const uint64_t face = mgpt_random_below(0, i, 6);
        if (uniform < 0 || uniform >= 1 || face >= 6) fail_test("draw %zu is out of range", (size_t)i);
        uniform_mean += uniform / DRAWS;
        mean += normal / DRAWS, variance += normal * normal / DRAWS, fourth += pow(normal, 4) / DRAWS;
        faces[face] += 1.0 / DRAWS;
        low_third += (double)(mgpt_random_below(0, i, UINT64_C(3) << 40) < UINT64_C(1) << 40) / DRAWS;
    }
    assert_near(uniform_mean, 0.5, 0.006);
    assert_near(mean, 0, 0.02);
    assert_near(variance, 1, 0.03);
    assert_near(fourth, 3, 0.2);
    assert_near(low_third, 1.0 / 3, 0.01);
    for (size_t face = 0; face < 6; face++) assert_near(faces[face], 1.0 / 6, 0.008);
}

static void sizes_of_element_types(void **state) {
    (void)state;
    const size_t bytes_of_64[] = {256, 512, 256, 128, 128, 68, 36};
    for (mgpt_dtype dtype = MGPT_F32; dtype <= MGPT_Q4_0; dtype++) {
        assert_int_equal(mgpt_dtype_bytes(dtype, 64), bytes_of_64[dtype]);
        if (bytes_of_64[dtype] > 64) assert_true(mgpt_dtype_bytes(dtype, SIZE_MAX - 31) == SIZE_MAX);
        if (dtype) assert_string_not_equal(mgpt_dtype_name(dtype), mgpt_dtype_name(dtype - 1));
    }
}

/* IEEE 754's definition, for a 16-bit format with this many bits of fraction. */
static double decode_half(unsigned bits, int fraction_bits) {
    const int top = (1 << (15 - fraction_bits)) - 1, exponent = (int)(bits >> fraction_bits) & top;
    const double fraction = ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits), sign = bits >> 15 ? -1 : 1;
    if (exponent == top) return fraction > 0 ? NAN : sign * INFINITY;
    return sign * (exponent ? ldexp(1 + fraction, exponent - top / 2) : ldexp(fraction, 1 - top / 2));
}

static unsigned encode_half(mgpt_dtype dtype, float value) {
    uint16_t bits = 0;
    assert_ok(mgpt_convert(MGPT_F32, &value, dtype, &bits, 1));
    return bits;
}

static void check_every_half(mgpt_dtype dtype, int fraction_bits) {
    for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
        const double expected = decode_half(bits, fraction_bits), next = decode_half(bits + 1, fraction_bits);
        float actual = 0;
        assert_ok(mgpt_convert(dtype, &(uint16_t){(uint16_t)bits}, MGPT_F32, &actual, 1));
        if (isnan(expected)) {
            assert_true(isnan(actual) && isnan(decode_half(encode_half(dtype, actual), fraction_bits)));
            continue;
        }
        assert_true(actual == expected);
        assert_int_equal(encode_half(dtype, actual), bits);
        if (!isfinite(expected) || !isfinite(next)) continue;

        const float middle = (float)((expected + next) / 2);
        assert_int_equal(encode_half(dtype, middle), bits + bits % 2);
        assert_int_equal(encode_half(dtype, nextafterf(middle, actual)), bits);
        assert_int_equal(encode_half(dtype, nextafterf(middle, (float)next)), bits + 1);
    }
}

static void every_16_bit_value_converts_and_ties_go_to_even(void **state) {
    (void)state;
    check_every_half(MGPT_F16, 10);
    check_every_half(MGPT_BF16, 7);
    assert_int_equal(encode_half(MGPT_F16, 65519), 0x7BFF);
    assert_int_equal(encode_half(MGPT_F16, 65520), 0x7C00);
    assert_int_equal(encode_half(MGPT_F16, -1e30F), 0xFC00);
}

static void q8_is_a_scale_and_32_bytes_at_any_alignment(void **state) {
    (void)state;
    float values[2 * MGPT_Q8_BLOCK] = {-63.5F, 0.2F, 0.3F, 10, -0.8F}, back[2 * MGPT_Q8_BLOCK];
    const unsigned char expected[68] = {0x00, 0x38 /* 0.5 */, 256 - 127, 0, 1, 20, 256 - 2};
    unsigned char source[1 + sizeof values], blocks[1 + sizeof expected];
    memcpy(source + 1, values, sizeof values);
    assert_ok(mgpt_convert(MGPT_F32, source + 1, MGPT_Q8_0, blocks + 1, COUNT_OF(values)));
    assert_memory_equal(blocks + 1, expected, sizeof expected);

    assert_ok(mgpt_convert(MGPT_Q8_0, blocks + 1, MGPT_F32, back, COUNT_OF(back)));
    for (size_t i = 0; i < COUNT_OF(back); i++) assert_near(back[i], round(2 * (double)values[i]) / 2, 0);
    assert_fails(mgpt_convert(MGPT_F32, values, MGPT_Q8_0, blocks, 33), MGPT_ERROR_ARGUMENT, "33");
}

static void q4_is_a_scale_and_two_values_in_each_byte(void **state) {
    (void)state;
    float values[2 * MGPT_Q8_BLOCK] = {-4, 0.5F, 3.5F, [16] = 1, -1.5F}, back[2 * MGPT_Q8_BLOCK];
    unsigned char expected[36] = {0x00, 0x38 /* 0.5 */, 0xA0, 0x59, 0x8F}, blocks[sizeof expected];
    memset(expected + 5, 0x88, 13), memset(expected + 20, 0x88, 16);
    assert_ok(mgpt_convert(MGPT_F32, values, MGPT_Q4_0, blocks, COUNT_OF(values)));
    blocks[19] &= 0x7F; /* A scale of zero may have either sign. */
    assert_memory_equal(blocks, expected, sizeof expected);
    assert_ok(mgpt_convert(MGPT_Q4_0, blocks, MGPT_F32, back, COUNT_OF(back)));
    for (size_t i = 0; i < COUNT_OF(back); i++) assert_near(back[i], values[i], 0);

    values[40] = INFINITY;
    assert_ok(mgpt_convert(MGPT_F32, values, MGPT_Q4_0, blocks, COUNT_OF(values)));
    assert_ok(mgpt_convert(MGPT_Q4_0, blocks, MGPT_F32, back, COUNT_OF(back)));
    assert_true(isnan(back[40]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_bits_are_fair_and_unrelated),
        cmocka_unit_test(the_distributions_have_their_moments),
        cmocka_unit_test(sizes_of_element_types),
        cmocka_unit_test(every_16_bit_value_converts_and_ties_go_to_even),
        cmocka_unit_test(q8_is_a_scale_and_32_bytes_at_any_alignment),
        cmocka_unit_test(q4_is_a_scale_and_two_values_in_each_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
