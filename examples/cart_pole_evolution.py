"""Balances a pole on a cart by evolution strategies (Salimans and others, 2017)."""

import numpy as np

import annc

LIMITS = np.array([2.4, 3.0, np.radians(12), 3.0])  # position, speed, angle, angular speed
COUNT, MAX_STEPS, NOISE, RATE = 256, 500, 0.2, 0.1
rng = np.random.default_rng(0)


def steps_upright(nets):
    """Each member drives its own cart, that of Barto, Sutton and Anderson (1983)."""
    states, steps = rng.uniform(-0.05, 0.05, (COUNT, 4)), np.zeros(COUNT)
    upright = np.ones(COUNT, bool)
    while upright.any() and steps.max() < MAX_STEPS:
        pushes = np.sign(nets.predict((states / LIMITS)[:, None]).ravel())
        _, speed, angle, spin = states.T
        sin, cos = np.sin(angle), np.cos(angle)
        pull = (10 * pushes + 0.05 * spin**2 * sin) / 1.1
        spin_up = (9.8 * sin - cos * pull) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
        change = np.stack([speed, pull - 0.05 * spin_up * cos / 1.1, spin, spin_up], axis=1)
        states += 0.02 * change * upright[:, None]
        upright &= (abs(states) < LIMITS)[:, ::2].all(axis=1)
        steps += upright
    return steps


nets = annc.Population(COUNT, [4, 16, 1], seed=0)
centre = nets.parameters[0]
for generation in range(1, 101):
    noise = rng.standard_normal((COUNT // 2, len(centre)))
    noise = np.vstack([noise, -noise])  # mirrored pairs halve the variance
    nets.parameters = centre + NOISE * noise
    ranks = steps_upright(nets).argsort().argsort() / (COUNT - 1) - 0.5
    centre = centre + RATE / NOISE * ranks @ noise / COUNT

    nets.parameters = np.tile(centre, (COUNT, 1))
    if (steps := steps_upright(nets).mean()) >= 495:
        print(f"after {generation} generations, the pole stays up for {steps:.0f} steps")
        break
