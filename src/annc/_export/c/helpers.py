"""The small C functions that a header may need, as templates.

In each, @ is the function's name, PREFIX the model's, REAL its type, and ~ the suffix of that
type's literals and math functions.
"""

_BLOCK = """\
/* {width} outputs of a layer. w has their biases, then their weights for each input in turn. */
static inline void @(const REAL *x, int32_t inputs, const REAL *w, REAL *y)
{{
    REAL s[{width}];
    {start}
    for (int32_t i = 0; i < inputs; i++) {{
        const REAL v = x[i];
        w += {width};
        {step}
    }}
    {end}
}}"""


UNROLLED = """\
/* Without vectors, GCC keeps sums in registers only if it unrolls the loops over them. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__SSE__) && !defined(__ARM_NEON)
#define PREFIX_unrolled _Pragma("GCC unroll 4")
#else
#define PREFIX_unrolled
#endif"""


def block(width: int) -> str:
    """At -O2, GCC keeps the sums in vectors only if each loop over them has four turns."""

    def loop(template: str, indent: str) -> str:
        lines = [
            f"    {template.format(f'j + {first}' if first else 'j')}"
            for first in range(0, width, 4)
        ]
        return f"\n{indent}".join(["PREFIX_unrolled for (int j = 0; j < 4; j++) {", *lines, "}"])

    return _BLOCK.format(
        width=width,
        start=loop("s[{0}] = w[{0}];", " " * 4),
        step=loop("s[{0}] += v * w[{0}];", " " * 8),
        end=loop("y[{0}] = s[{0}];", " " * 4),
    )


HELPERS = {
    "dot": """\
/* One output of a layer. w has its bias, then its weights. */
static inline void @(const REAL *x, int32_t inputs, const REAL *w, REAL *y)
{
    REAL sums[4] = {0, 0, 0, 0}, rest = *w++;
    const int32_t whole = inputs / 4 * 4;
    for (int32_t i = 0; i < whole; i += 4) {
        sums[0] += x[i] * w[i];
        sums[1] += x[i + 1] * w[i + 1];
        sums[2] += x[i + 2] * w[i + 2];
        sums[3] += x[i + 3] * w[i + 3];
    }
    for (int32_t i = whole; i < inputs; i++) rest += x[i] * w[i];
    *y = (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest;
}""",
    "tanh": """\
/* Several times as fast as tanhf. Near zero, where the first form cancels, it is a series. */
static inline float @(float x)
{
    const float s = x * x;
    if (s > 0.09f) return copysignf(2.0f / (1.0f + expf(-2.0f * fabsf(x))) - 1.0f, x);
    return x + x * s * (-1.0f / 3 + s * (2.0f / 15 + s * (-17.0f / 315 + s * (62.0f / 2835))));
}""",
    "softmax": """\
/* Softmax, in place. */
static inline void @(REAL *y, int32_t count)
{
    REAL top = y[0], total = 0;
    for (int32_t i = 1; i < count; i++) top = y[i] > top ? y[i] : top;
    for (int32_t i = 0; i < count; i++) total += y[i] = exp~(y[i] - top);
    for (int32_t i = 0; i < count; i++) y[i] /= total;
}""",
    "search": """\
/* The last of the count places from first on whose entry is not above x, or else the first. */
static inline int32_t @(REAL x, const REAL *table, int32_t first, int32_t count)
{
    for (; count > 1; count -= count / 2) first += table[first + count / 2] <= x ? count / 2 : 0;
    return first;
}""",
    "sort": """\
/* Insertion sort. */
static inline void @(REAL *y, int32_t count)
{
    for (int32_t i = 1; i < count; i++) {
        const REAL moved = y[i];
        int32_t j = i;
        for (; j > 0 && y[j - 1] > moved; j--) y[j] = y[j - 1];
        y[j] = moved;
    }
}""",
    "argmax": """\
/* The first place of the largest entry. */
static inline int32_t @(const REAL *x, int32_t count)
{
    int32_t best = 0;
    for (int32_t i = 1; i < count; i++) best = x[i] > x[best] ? i : best;
    return best;
}""",
}

# The expression of each elementwise operation, whose operands are {0}, {1} and {2}.
EXPRESSIONS = {
    "Abs": "fabs~({0})",
    "Add": "({0} + {1})",
    "And": "({0} && {1})",
    "Clip": "({0} < {1} ? {1} : {0} > {2} ? {2} : {0})",
    "Div": "({0} / {1})",
    "Elu": "({0} > 0 ? {0} : expm1~({0}))",
    "Equal": "({0} == {1})",
    "Erf": "erf~({0})",
    "Exp": "exp~({0})",
    "Floor": "floor~({0})",
    "Greater": "({0} > {1})",
    "GreaterOrEqual": "({0} >= {1})",
    "IsNaN": "(isnan({0}) != 0)",
    "LeakyRelu": "({0} > 0 ? {0} : 0.01~ * {0})",
    "Less": "({0} < {1})",
    "Log": "log~({0})",
    "Max": "({0} < {1} ? {1} : {0})",
    "Min": "({0} > {1} ? {1} : {0})",
    "Mul": "({0} * {1})",
    "Neg": "(-{0})",
    "Not": "(!{0})",
    "Or": "({0} || {1})",
    "Relu": "({0} < 0 ? 0.0~ : {0})",
    "Sigmoid": "(1 / (1 + exp~(-{0})))",
    "Sin": "sin~({0})",
    "Softplus": "(({0} > 0 ? {0} : 0.0~) + log1p~(exp~(-fabs~({0}))))",
    "Sub": "({0} - {1})",
    "Tanh": "tanh~({0})",
    "Where": "({0} ? {1} : {2})",
}
