"""Balances a pole on a cart by deep Q-learning (Mnih and others, 2015), with double Q targets."""

import math

import numpy as np

import annc

LIMITS = np.array([2.4, 3.0, math.radians(12), 3.0])  # position, speed, angle, angular speed
MAX_STEPS, DISCOUNT, BATCH, MAX_TRANSITIONS = 500, 0.98, 64, 150_000
rng = np.random.default_rng(0)


def push(state, action):
    """The cart of Barto, Sutton and Anderson (1983) 20 ms later, and whether it has failed."""
    _, speed, angle, spin = state * LIMITS
    sin, cos = math.sin(angle), math.cos(angle)
    pull = ((10 if action else -10) + 0.05 * spin**2 * sin) / 1.1
    spin_up = (9.8 * sin - cos * pull) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
    speed_up = pull - 0.05 * spin_up * cos / 1.1
    state = state + 0.02 * np.array([speed, speed_up, spin, spin_up]) / LIMITS
    return state, abs(state[0]) > 1 or abs(state[2]) > 1


def episode(net, exploration):
    """Yields each transition as (state, action, next state, failed)."""
    state = rng.uniform(-0.05, 0.05, 4) / LIMITS
    for _ in range(MAX_STEPS):
        action = rng.integers(2) if rng.random() < exploration else net.predict(state).argmax()
        following, failed = push(state, action)
        yield state, action, following, failed
        if failed:
            return
        state = following


def mean_steps(net, episodes):
    return np.mean([sum(1 for _ in episode(net, 0)) for _ in range(episodes)])


def learn(trainer, target_net, transitions):
    """One update on a batch. Only the action that was taken has a target, and so a weight."""
    states, actions, following, failed = np.split(transitions, [4, 5, 9], axis=1)
    best = trainer.network.predict(following).argmax(axis=1, keepdims=True)
    values = np.take_along_axis(target_net.predict(following), best, axis=1)
    targets = np.where(failed, -1.0, DISCOUNT * values)
    trainer.step(states, targets.repeat(2, axis=1), sample_weight=actions == [0, 1])


net = annc.Network([4, 64, 64, 2], hidden="relu", scale=None, seed=0)
trainer, target_net = annc.Trainer(net, annc.Adam(1e-3), loss="huber"), net.copy()
replay, seen, steps = np.empty((MAX_TRANSITIONS, 10)), 0, 0.0
while steps < 475 and seen < MAX_TRANSITIONS - MAX_STEPS:
    start = seen
    for transition in episode(net, exploration=max(0.1, 1 - seen / 5000)):
        replay[seen] = np.hstack(transition)
        seen += 1
        learn(trainer, target_net, replay[rng.integers(seen, size=BATCH)])
        if seen % 100 == 0:
            target_net = net.copy()
    if seen - start == MAX_STEPS:  # a promising network gets a test without exploration
        steps = mean_steps(net, 20)
print(f"after {seen:,} transitions, the pole stays up for {steps:.0f} of {MAX_STEPS} steps")
