/* The vector type and its primitives, for the instruction set and dtype being compiled. */
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Kernels pass tile shapes and switches as constants, which only inlining can fold. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#define PRIMITIVE static CYTHON_INLINE

#if ANNC_REAL_BITS == 32
typedef float real;
typedef int32_t lane_bits;
#define FOR_REAL(single, twice) single
#else
typedef double real;
typedef int64_t lane_bits;
#define FOR_REAL(single, twice) twice
#endif
#define SINGLE FOR_REAL(1, 0)
#define MANTISSA_BITS FOR_REAL(23, 52)
#define REAL_MAX FOR_REAL(FLT_MAX, DBL_MAX)
#define REAL_MIN FOR_REAL(FLT_MIN, DBL_MIN)

#if defined(ANNC_EMULATE_512) /* AVX-512's lanes and tiles, for tests on a processor without it */
#define VECTOR_BITS 512
#elif defined(__AVX512F__)
#define VECTOR_BITS 512
#define X86(name) FOR_REAL(_mm512_##name##_ps, _mm512_##name##_pd)
#elif defined(__AVX2__)
#define VECTOR_BITS 256
#define X86(name) FOR_REAL(_mm256_##name##_ps, _mm256_##name##_pd)
#elif defined(__SSE2__)
#define VECTOR_BITS 128
#define X86(name) FOR_REAL(_mm_##name##_ps, _mm_##name##_pd)
#elif defined(__aarch64__)
#define VECTOR_BITS 128
#define NEON(name) FOR_REAL(v##name##q_f32, v##name##q_f64)
#else
#error "annc runs on x86-64 and aarch64"
#endif
#if defined(__FMA__) || defined(NEON)
#define FUSED 1
#else
#define FUSED 0
#endif
#define LANES (VECTOR_BITS / ANNC_REAL_BITS)

/* A tile of 6 rows by this many vectors fills three quarters of the registers. */
#if VECTOR_BITS == 512 || defined(NEON)
#define TILE_STRIPS 4
#else
#define TILE_STRIPS 2
#endif

typedef real vec __attribute__((vector_size(VECTOR_BITS / 8)));
typedef lane_bits mask __attribute__((vector_size(VECTOR_BITS / 8)));

#define LANES_2(f, x, i) f(i, x), f(i + 1, x)
#define LANES_4(f, x, i) LANES_2(f, x, i), LANES_2(f, x, i + 2)
#define LANES_8(f, x, i) LANES_4(f, x, i), LANES_4(f, x, i + 4)
#if LANES == 2
#define EACH_LANE(f, x) LANES_2(f, x, 0)
#elif LANES == 4
#define EACH_LANE(f, x) LANES_4(f, x, 0)
#elif LANES == 8
#define EACH_LANE(f, x) LANES_8(f, x, 0)
#else
#define EACH_LANE(f, x) LANES_8(f, x, 0), LANES_8(f, x, 8)
#endif
#define SAME(i, x) (x)
#define INDEX(i, x) (i)

PRIMITIVE vec splat(real x) { return (vec){EACH_LANE(SAME, x)}; }
PRIMITIVE real lane(vec x, int i) { return x[i]; }
PRIMITIVE vec lane_numbers(void) { return (vec){EACH_LANE(INDEX, 0)}; }

typedef real loose_vec __attribute__((vector_size(VECTOR_BITS / 8), aligned(1), may_alias));
PRIMITIVE vec load_unaligned(const void *place) { return *(const loose_vec *)place; }
PRIMITIVE void store_unaligned(void *place, vec x) { *(loose_vec *)place = x; }

PRIMITIVE mask below(vec a, vec b) { return (mask)(a < b); }
PRIMITIVE vec only(mask m, vec x) { return (vec)(m & (mask)x); }
PRIMITIVE vec choose(mask m, vec a, vec b) { return (vec)((m & (mask)a) | (~m & (mask)b)); }
PRIMITIVE vec either_bits(vec a, vec b) { return (vec)((mask)a | (mask)b); }
PRIMITIVE vec magnitude(vec x) { return (vec)(~(mask)splat(-0.0) & (mask)x); }
PRIMITIVE vec into_exponent(vec x) { return (vec)((mask)x << MANTISSA_BITS); }

/* Between reals and 16-bit integers in memory. Storing rounds towards zero. */
typedef int16_t lane_shorts __attribute__((vector_size(2 * LANES), may_alias));
typedef int32_t lane_ints __attribute__((vector_size(4 * LANES)));
PRIMITIVE void store_shorts(int16_t *place, vec x) {
    *(lane_shorts *)place = __builtin_convertvector(__builtin_convertvector(x, lane_ints), lane_shorts);
}
#if defined(__AVX2__) && defined(X86) && !SINGLE /* GCC would convert each half by itself */
#include <immintrin.h>
PRIMITIVE vec load_shorts(const int16_t *place) {
#if VECTOR_BITS == 512
    return _mm512_cvtepi64_pd(_mm512_cvtepi16_epi64(_mm_load_si128((const __m128i *)place)));
#else
    return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadl_epi64((const __m128i *)place)));
#endif
}
#else
#define AS_REAL(i, place) (real)(place)[i]
PRIMITIVE vec load_shorts(const int16_t *place) { return (vec){EACH_LANE(AS_REAL, place)}; }
#endif

/* A pair is two bfloat16 in one lane. pair_of rounds to nearest, and a tie away from zero. */
typedef FOR_REAL(uint32_t, uint64_t) bits __attribute__((vector_size(VECTOR_BITS / 8)));
#define HALF (ANNC_REAL_BITS / 2)
PRIMITIVE vec pair_of(vec a, vec b) {
    const bits half = (bits){0} + (1u << (HALF - 1));
    return (vec)(((bits)a + half) >> HALF << HALF | ((bits)b + half) >> HALF);
}
#if defined(__AVX512F__) && SINGLE
#define HAS_PAIRS 1
/* In assembly, so that the rest need not be built for AVX512-BF16. The caller checks for that. */
PRIMITIVE vec multiply_add_pairs(vec a, vec b, vec c) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
}
#else
#define HAS_PAIRS 0
#define multiply_add_pairs multiply_add
#endif

/* at_least and at_most pass on a NaN in x. */
#ifdef X86
#include <immintrin.h>
PRIMITIVE vec at_least(vec x, vec bound) { return X86(max)(bound, x); }
PRIMITIVE vec at_most(vec x, vec bound) { return X86(min)(bound, x); }
PRIMITIVE vec square_root(vec x) { return X86(sqrt)(x); }
#if FUSED
PRIMITIVE vec multiply_add(vec a, vec b, vec c) { return X86(fmadd)(a, b, c); }
#else
PRIMITIVE vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
#endif
#elif defined(NEON)
#include <arm_neon.h>
PRIMITIVE vec at_least(vec x, vec bound) { return NEON(max)(x, bound); }
PRIMITIVE vec at_most(vec x, vec bound) { return NEON(min)(x, bound); }
PRIMITIVE vec square_root(vec x) { return NEON(sqrt)(x); }
PRIMITIVE vec multiply_add(vec a, vec b, vec c) { return NEON(fma)(c, a, b); }
#else
#include <immintrin.h>
#define ROOT(i, x) FOR_REAL(sqrtf, sqrt)(x[i])
#define FMA(i, a) FOR_REAL(fmaf, fma)(a[i], b[i], c[i])
PRIMITIVE vec at_least(vec x, vec bound) { return choose(below(x, bound), bound, x); }
PRIMITIVE vec at_most(vec x, vec bound) { return choose(below(bound, x), bound, x); }
PRIMITIVE vec square_root(vec x) { return (vec){EACH_LANE(ROOT, x)}; }
PRIMITIVE vec multiply_add(vec a, vec b, vec c) { return (vec){EACH_LANE(FMA, a)}; }
#endif

PRIMITIVE int all_zero(vec x) {
#if defined(__AVX512F__)
    return !_mm512_test_epi64_mask((__m512i)x, (__m512i)x);
#elif VECTOR_BITS == 256
    return _mm256_testz_si256((__m256i)x, (__m256i)x);
#else
    lane_bits any = 0;
    for (int i = 0; i < LANES; i++) any |= ((mask)x)[i];
    return !any;
#endif
}

/* The lanes of a mask that holds the first few, and zeros. No other memory is touched. */
PRIMITIVE vec load_only(mask m, const void *place) {
#if defined(__AVX512F__)
    return X86(maskz_loadu)(FOR_REAL(_mm512_movepi32_mask, _mm512_movepi64_mask)((__m512i)m), place);
#elif VECTOR_BITS == 256
    return X86(maskload)((const real *)place, (__m256i)m);
#else
    typedef real loose_real __attribute__((aligned(1), may_alias));
#define IF_HELD(i, place) (m[i] ? ((const loose_real *)place)[i] : 0)
    return (vec){EACH_LANE(IF_HELD, place)};
#endif
}

/* Writes the first lanes, and touches no other memory. */
PRIMITIVE void store_first(void *place, vec x, int count) {
#if defined(__AVX512F__)
    X86(mask_storeu)(place, (1u << count) - 1, x);
#else
    memcpy(place, &x, count * sizeof(real));
#endif
}

/* A piece is 16 bytes. Reads each of the vector's pieces from its own place, `step` bytes apart. */
#define PIECE_LANES (128 / ANNC_REAL_BITS)
PRIMITIVE vec load_pieces(const char *place, ptrdiff_t step) {
#define PIECE(i) _mm_loadu_ps((const float *)(place + i * step))
#if defined(__AVX512F__)
    __m512 low = _mm512_insertf32x4(_mm512_castps128_ps512(PIECE(0)), PIECE(1), 1);
    return (vec)_mm512_insertf32x4(_mm512_insertf32x4(low, PIECE(2), 2), PIECE(3), 3);
#elif VECTOR_BITS == 256
    return (vec)_mm256_set_m128(PIECE(1), PIECE(0));
#else
    vec x;
    for (int i = 0; i < VECTOR_BITS / 128; i++) memcpy((char *)&x + 16 * i, place + i * step, 16);
    return x;
#endif
}
PRIMITIVE void store_pieces(char *place, ptrdiff_t step, vec x) {
    for (int i = 0; i < VECTOR_BITS / 128; i++) memcpy(place + i * step, (char *)&x + 16 * i, 16);
}

/* With a and b cut into runs of `run` lanes, evens is a0 b0 a2 b2 ... and odds a1 b1 a3 b3 ... */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif
#define EVEN(i, run) ((i) & (run) ? (i) - (run) + LANES : (i))
#define ODD(i, run) ((EVEN(i, run) + (run)) % (2 * LANES))
#define INTERLEAVE(pick)                               \
    (run == 1   ? SHUFFLE(a, b, EACH_LANE(pick, 1))    \
     : run == 2 ? SHUFFLE(a, b, EACH_LANE(pick, 2))    \
     : run == 4 ? SHUFFLE(a, b, EACH_LANE(pick, 4))    \
                : SHUFFLE(a, b, EACH_LANE(pick, 8)))
PRIMITIVE vec evens(vec a, vec b, int run) { return INTERLEAVE(EVEN); }
PRIMITIVE vec odds(vec a, vec b, int run) { return INTERLEAVE(ODD); }

/* Lane i is lane (first + i stride) % LANES of x. */
PRIMITIVE vec lanes_from(vec x, int first, int stride) {
    mask places = (mask){EACH_LANE(INDEX, 0)} * stride + first;
#ifdef __clang__
#define PICK(i, x) x[places[i] & (LANES - 1)]
    return (vec){EACH_LANE(PICK, x)};
#else
    return __builtin_shuffle(x, places);
#endif
}

/* Has the compiler read an object anew, rather than hold its fields in registers. */
#define forget(address) __asm__ volatile("" ::"r"(address) : "memory")
#define prefetch_far(address) __builtin_prefetch(address, 0, 2) /* only as far as level 2 */
#define prefetch(address) __builtin_prefetch(address)

/* flush_subnormals returns the thread's floating-point mode, for restore_mode. */
#ifndef NEON
PRIMITIVE void restore_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
PRIMITIVE uint64_t flush_subnormals(void) {
    uint64_t mode = _mm_getcsr();
    restore_mode(0x9FC0); /* also: round to nearest, and trap nothing */
    return mode;
}
#else
PRIMITIVE void restore_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" ::"r"(mode)); }
PRIMITIVE uint64_t flush_subnormals(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    restore_mode(1 << 24);
    return mode;
}
#endif
