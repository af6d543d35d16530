"""The optimisers, each an elementwise function of a parameter, its gradient and its state."""

from libc.math cimport expm1, log, sqrt
from libc.stdint cimport int64_t


cdef enum:
    PLAIN
    MOMENTUM
    NESTEROV
    ADAM
    RPROP

# Each one's kind, and how many arrays of state it has.
OPTIMIZERS = {
    "sgd": (PLAIN, 0), "momentum": (MOMENTUM, 1), "nesterov": (NESTEROV, 1), "adam": (ADAM, 2),
    "rprop": (RPROP, 2),
}

cdef enum:
    SAMPLES_PER_AVERAGE = 8

cdef struct Optimizer:
    int kind
    Py_ssize_t state_arrays
    double log_ema_decay
    int64_t ema_stride  # a long average needs only a sample of the iterations
    double momentum  # Adam's beta1
    double log_momentum
    double beta2
    double log_beta2
    double epsilon
    double l2
    double weight_decay
    double increase  # Rprop's
    double decrease
    double min_step
    double max_step

cdef struct UpdateRule:
    # An optimiser's constants for one iteration, and the flat arrays that it changes.
    int kind
    real rate
    real momentum
    real one_minus_beta1
    real beta2
    real one_minus_beta2
    real epsilon
    real l2
    real decay
    real increase
    real decrease
    real min_gain
    real max_gain
    real average_step  # zero in an iteration that leaves the average alone
    vec* parameters
    vec* velocity  # Adam's mean gradient, or the sign of Rprop's last one
    vec* second  # Adam's mean square, or Rprop's gain: its step over the rate
    vec* average  # the exponential moving average of the parameters, or NULL
    const vec* lane_rates  # multiply the rate, where each lane is a network; else NULL


cdef Optimizer read_optimizer(dict settings, double ema_decay):
    """Takes a "kind", and those fields of `Optimizer` that the kind reads."""
    cdef Optimizer optimizer
    optimizer.kind, optimizer.state_arrays = OPTIMIZERS[settings["kind"]]
    optimizer.momentum, optimizer.beta2 = settings.get("momentum", 0), settings.get("beta2", 0)
    optimizer.epsilon, optimizer.l2 = settings.get("epsilon", 0), settings.get("l2", 0)
    optimizer.weight_decay = settings.get("weight_decay", 0)
    optimizer.increase = settings.get("increase", 0)
    optimizer.decrease = settings.get("decrease", 0)
    optimizer.min_step = settings.get("min_step", 0)
    optimizer.max_step = settings.get("max_step", 0)
    optimizer.log_momentum, optimizer.log_beta2 = log(optimizer.momentum), log(optimizer.beta2)
    optimizer.log_ema_decay = log(ema_decay)
    optimizer.ema_stride = max(1, <int64_t>(1 / (1 - ema_decay) / SAMPLES_PER_AVERAGE))
    return optimizer


cdef inline double bias_correction(double log_beta, int64_t iteration) noexcept nogil:
    """1 - beta ** iteration. For a single row, libm's expm1 would take as long as the update."""
    cdef double exponent = iteration * log_beta
    return 1 if exponent < -40 else -lane(exp_less_one(splat(<real>exponent)), 0)


cdef inline void prepare_rule(
    UpdateRule* rule, const Optimizer* optimizer, double rate, int64_t iteration
) noexcept nogil:
    """Iterations count from 1."""
    cdef double root
    rule.kind = optimizer.kind
    rule.momentum, rule.l2 = <real>optimizer.momentum, <real>optimizer.l2
    rule.decay = <real>(rate * optimizer.weight_decay)
    if optimizer.kind == ADAM:
        # Both bias corrections fold into the rate and epsilon.
        root = sqrt(bias_correction(optimizer.log_beta2, iteration))
        rate *= root / bias_correction(optimizer.log_momentum, iteration)
        rule.epsilon = max(<real>(optimizer.epsilon * root), REAL_MIN)
        rule.beta2 = <real>optimizer.beta2
        rule.one_minus_beta1 = <real>(1 - optimizer.momentum)
        rule.one_minus_beta2 = <real>(1 - optimizer.beta2)
    elif optimizer.kind == RPROP:
        rule.increase, rule.decrease = <real>optimizer.increase, <real>optimizer.decrease
        rule.min_gain = max(<real>(optimizer.min_step / rate), REAL_MIN)
        rule.max_gain = min(<real>(optimizer.max_step / rate), REAL_MAX)
    rule.rate = <real>rate


cdef inline real average_step(const Optimizer* optimizer, int64_t iteration) noexcept nogil:
    """How far this iteration moves the average. The first sets it, by Adam's bias correction."""
    cdef int64_t stride = optimizer.ema_stride
    if (iteration - 1) % stride:
        return 0
    cdef double log_decay = optimizer.log_ema_decay
    return <real>(expm1(stride * log_decay) / expm1((iteration - 1 + stride) * log_decay))


cdef inline UpdateRule for_biases(UpdateRule rule) noexcept nogil:
    rule.l2 = rule.decay = 0
    return rule


cdef inline vec resilient_step(
    const UpdateRule* rule, Py_ssize_t i, vec gradient, vec factor
) noexcept nogil:
    """iRprop-: a change of sign shrinks the step, skips this move, and is then forgotten."""
    cdef vec zero = splat(0), one = splat(1), direction = sign_of(gradient)
    cdef vec agreement = direction * rule.velocity[i]
    cdef vec gain = choose(below(zero, rule.second[i]), rule.second[i], one)  # it starts at zero
    cdef mask turned = below(agreement, zero)
    gain *= choose(
        turned, splat(rule.decrease), choose(below(zero, agreement), splat(rule.increase), one)
    )
    gain = at_most(at_least(gain, splat(rule.min_gain) / factor), splat(rule.max_gain) / factor)
    direction = choose(turned, zero, direction)
    rule.velocity[i], rule.second[i] = direction, gain
    return multiply_add(gradient, zero, direction * gain)  # an overflow must stay visible


cdef inline void update(
    const int kind, const UpdateRule* rule, Py_ssize_t i, vec gradient, vec factor
) noexcept nogil:
    """`factor` multiplies the rate."""
    cdef vec velocity, square, weight = rule.parameters[i], descent = splat(-rule.rate) * factor
    if rule.l2:
        gradient = multiply_add(splat(rule.l2), weight, gradient)
    if kind == PLAIN:
        rule.parameters[i] = multiply_add(descent, gradient, weight)
    elif kind == RPROP:
        rule.parameters[i] = multiply_add(
            descent, resilient_step(rule, i, gradient, factor), weight
        )
    elif kind == ADAM:
        velocity = splat(rule.momentum) * rule.velocity[i]
        velocity = multiply_add(splat(rule.one_minus_beta1), gradient, velocity)
        square = splat(rule.beta2) * rule.second[i]
        square = multiply_add(splat(rule.one_minus_beta2) * gradient, gradient, square)
        rule.velocity[i], rule.second[i] = velocity, square
        rule.parameters[i] = multiply_add(
            descent,
            velocity / (square_root(square) + splat(rule.epsilon)),
            multiply_add(splat(-rule.decay) * factor, weight, weight),
        )
    elif kind == MOMENTUM or kind == NESTEROV:
        velocity = multiply_add(descent, gradient, splat(rule.momentum) * rule.velocity[i])
        rule.velocity[i] = velocity
        if kind == NESTEROV:
            velocity = multiply_add(descent, gradient, splat(rule.momentum) * velocity)
        rule.parameters[i] = weight + velocity


cdef void update_average(const UpdateRule* rule, Span span) noexcept nogil:
    cdef const vec* parameters = rule.parameters + span.first
    cdef vec* average = rule.average + span.first
    cdef vec step = splat(rule.average_step)
    cdef Py_ssize_t i
    for i in range(span.count):
        average[i] = multiply_add(step, parameters[i] - average[i], average[i])


cdef inline void update_span_as(
    const int kind, UpdateRule rule, Span span, const vec* gradient
) noexcept nogil:
    cdef Py_ssize_t i
    cdef vec factor = rule.lane_rates[0] if rule.lane_rates else splat(1)
    for i in range(span.count):
        update(kind, &rule, span.first + i, gradient[i], factor)


cdef void update_span(const UpdateRule* rule, Span span, const vec* gradient) noexcept nogil:
    """Updates a span of the flat layout from its gradient."""
    if rule.kind == PLAIN:
        update_span_as(PLAIN, rule[0], span, gradient)
    elif rule.kind == MOMENTUM:
        update_span_as(MOMENTUM, rule[0], span, gradient)
    elif rule.kind == NESTEROV:
        update_span_as(NESTEROV, rule[0], span, gradient)
    elif rule.kind == RPROP:
        update_span_as(RPROP, rule[0], span, gradient)
    elif rule.kind == ADAM:
        update_span_as(ADAM, rule[0], span, gradient)
    if rule.average_step:
        update_average(rule, span)


cdef inline void update_layer_as(
    const int kind, UpdateRule rule, const Layer* layer, const real* down, Row across, Row deltas
) noexcept nogil:
    cdef Py_ssize_t strip, line, first, lines = layer.lines
    cdef vec factor
    # Backwards, so that each pass begins with the weights that the last left in the cache.
    for strip in range(across.strips - 1, -1, -1):
        first, factor = layer.weights + strip * lines, strip_of(across, strip)
        for line in range(lines):
            update(kind, &rule, first + line, splat(down[line]) * factor, splat(1))
    rule = for_biases(rule)
    for strip in range(deltas.strips):
        update(kind, &rule, layer.biases + strip, strip_of(deltas, strip), splat(1))


cdef inline void update_layer(
    const UpdateRule* rule, const Layer* layer, Row inputs, Row deltas
) noexcept nogil:
    """Updates from one row, whose gradient is an outer product and need not be stored."""
    cdef const real* down = <real*>inputs.data
    cdef Row across = deltas
    if layer.narrow:
        down, across = <real*>deltas.data, inputs
    if rule.kind == PLAIN:
        update_layer_as(PLAIN, rule[0], layer, down, across, deltas)
    elif rule.kind == MOMENTUM:
        update_layer_as(MOMENTUM, rule[0], layer, down, across, deltas)
    elif rule.kind == NESTEROV:
        update_layer_as(NESTEROV, rule[0], layer, down, across, deltas)
    elif rule.kind == ADAM:
        update_layer_as(ADAM, rule[0], layer, down, across, deltas)


cdef inline bint has_row_update(const Optimizer* optimizer) noexcept nogil:
    """Whether update_layer has this kind. Any other takes single rows as batches."""
    return optimizer.kind in (PLAIN, MOMENTUM, NESTEROV, ADAM)
