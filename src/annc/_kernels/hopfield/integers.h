/* Vectors of 16-bit and 32-bit integers, and their primitives. It follows vector.h. */

/* Rows of a Hopfield memory are too short to repay 512 bits, so AVX-512 also takes 256. */
#ifdef __AVX2__
#define INT_LANES 8
#define EACH_INT(f, x) LANES_8(f, x, 0)
#else
#define INT_LANES 4
#define EACH_INT(f, x) LANES_4(f, x, 0)
#endif
#define SHORT_LANES (2 * INT_LANES)
#define ELEMENT(i, x) (x)[i]

typedef int16_t shorts __attribute__((vector_size(4 * INT_LANES), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * INT_LANES), may_alias));

#define count_bits(word) __builtin_popcountll(word)
#define lowest_bit(word) __builtin_ctzll(word)

PRIMITIVE shorts splat_short(int16_t x) { return (shorts){0} + x; }
PRIMITIVE ints splat_int(int32_t x) { return (ints){0} + x; }
PRIMITIVE ints ints_from(const int32_t *values) { return (ints){EACH_INT(ELEMENT, values)}; }

/* pair_products: half as many lanes as a and b, which add up to their dot product.
   lane_totals: lane i is the sum of the lanes of x[i].
   lanes_below: bit i is whether a[i] < b[i]. */
#if defined(__AVX2__)
PRIMITIVE ints pair_products(shorts a, shorts b) {
    return (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}
PRIMITIVE __m256i half_totals(const ints *x) {
    return _mm256_hadd_epi32(_mm256_hadd_epi32((__m256i)x[0], (__m256i)x[1]),
                             _mm256_hadd_epi32((__m256i)x[2], (__m256i)x[3]));
}
PRIMITIVE ints lane_totals(const ints *x) {
    __m256i a = half_totals(x), b = half_totals(x + 4);
    return (ints)_mm256_blend_epi32(a, b, 0xF0) + (ints)_mm256_permute2x128_si256(a, b, 0x21);
}
PRIMITIVE unsigned lanes_below(ints a, ints b) { return _mm256_movemask_ps((__m256)(a < b)); }
#elif defined(__SSE2__)
PRIMITIVE ints pair_products(shorts a, shorts b) {
    return (ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
}
PRIMITIVE ints pair_sums(ints a, ints b) {
    return (ints)_mm_shuffle_ps((__m128)a, (__m128)b, 0x88) +
           (ints)_mm_shuffle_ps((__m128)a, (__m128)b, 0xDD);
}
PRIMITIVE unsigned lanes_below(ints a, ints b) { return _mm_movemask_ps((__m128)(a < b)); }
#else
PRIMITIVE ints pair_products(shorts a, shorts b) {
    int16x8_t left = (int16x8_t)a, right = (int16x8_t)b;
    return (ints)vmlal_high_s16(vmull_s16(vget_low_s16(left), vget_low_s16(right)), left, right);
}
PRIMITIVE ints pair_sums(ints a, ints b) { return (ints)vpaddq_s32((int32x4_t)a, (int32x4_t)b); }
PRIMITIVE unsigned lanes_below(ints a, ints b) {
    return vaddvq_s32((int32x4_t)((ints)(a < b) & (ints){1, 2, 4, 8}));
}
#endif

#if INT_LANES == 4
PRIMITIVE ints lane_totals(const ints *x) {
    return pair_sums(pair_sums(x[0], x[1]), pair_sums(x[2], x[3]));
}
#endif

/* Words are 32-bit lanes of the widest vector. Unsigned, so that shifts and sums are defined. */
#if VECTOR_BITS == 512
#define WORD_LANES 16
#else
#define WORD_LANES INT_LANES
#endif
typedef uint32_t word_lanes __attribute__((vector_size(4 * WORD_LANES), may_alias));
PRIMITIVE word_lanes splat_word(uint32_t x) { return (word_lanes){0} + x; }

/* word_products: as pair_products, where each word holds two 16-bit integers.
   widened: WORD_LANES 16-bit integers from memory, each in a word.
   look_up: each byte of `places` becomes that entry of a table of 16 bytes. */
#if defined(__AVX512F__)
PRIMITIVE word_lanes word_products(word_lanes a, word_lanes b) {
    return (word_lanes)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}
PRIMITIVE word_lanes widened(const int16_t *x) {
    return (word_lanes)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)x));
}
PRIMITIVE word_lanes look_up(const uint8_t *table, word_lanes places) {
    __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table));
    return (word_lanes)_mm512_shuffle_epi8(entries, (__m512i)places);
}
#elif VECTOR_BITS == 256
#define word_products(a, b) (word_lanes) pair_products((shorts)(a), (shorts)(b))
PRIMITIVE word_lanes widened(const int16_t *x) {
    return (word_lanes)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)x));
}
PRIMITIVE word_lanes look_up(const uint8_t *table, word_lanes places) {
    __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    return (word_lanes)_mm256_shuffle_epi8(entries, (__m256i)places);
}
#elif defined(NEON)
PRIMITIVE word_lanes word_products(word_lanes a, word_lanes b) {
    int16x8_t left = (int16x8_t)a, right = (int16x8_t)b;
    return (word_lanes)vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)),
                                  vmull_high_s16(left, right));
}
PRIMITIVE word_lanes widened(const int16_t *x) { return (word_lanes)vmovl_s16(vld1_s16(x)); }
PRIMITIVE word_lanes look_up(const uint8_t *table, word_lanes places) {
    return (word_lanes)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)places);
}
#else /* SSE2, or the emulation of 512 bits */
PRIMITIVE word_lanes word_products(word_lanes a, word_lanes b) {
    for (int i = 0; i < WORD_LANES / INT_LANES; i++)
        ((ints *)&a)[i] = pair_products(((shorts *)&a)[i], ((shorts *)&b)[i]);
    return a;
}
PRIMITIVE word_lanes widened(const int16_t *x) {
    typedef int16_t narrow __attribute__((vector_size(2 * WORD_LANES), may_alias));
    return __builtin_convertvector(*(const narrow *)x, word_lanes);
}
PRIMITIVE word_lanes look_up(const uint8_t *table, word_lanes places) {
    for (size_t i = 0; i < sizeof places; i++) ((uint8_t *)&places)[i] = table[((uint8_t *)&places)[i]];
    return places;
}
#endif
