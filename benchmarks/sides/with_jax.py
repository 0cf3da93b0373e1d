"""JAX: each epoch is one jitted `lax.scan`. The runner's warm-up call leaves compiling out."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from cases import SWEEP_RATES, SWEEP_ROWS, SWEEP_SEEDS, Case, Job, load, score, starting_weights


def _outputs(case, weights, x):
    for kernel, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = getattr(jax.nn, case.activation)(x @ kernel + bias)
    x = x @ weights[-2] + weights[-1]
    return jax.nn.relu(x) if case.data == "sum" else x


def _optimizer(case, rate):
    rule = getattr(optax, case.optimizer)(rate)
    return optax.chain(optax.clip_by_global_norm(1), rule) if case.data == "sum" else rule


def _epoch(case):
    def loss(weights, x, y):
        outputs = _outputs(case, weights, x)
        if case.classify:
            return optax.softmax_cross_entropy_with_integer_labels(outputs, y).mean()
        return jnp.mean((outputs - y) ** 2)

    def epoch(state, rate, batches, x, y):
        def step(state, rows):
            weights, moments = state
            gradient = jax.grad(loss)(weights, x[rows], y[rows])
            change, moments = _optimizer(case, rate).update(gradient, moments)
            return (optax.apply_updates(weights, change), moments), None

        return jax.lax.scan(step, state, batches)[0]

    return epoch


def _fit(case, epoch, state, rate, x, y, seed=0):
    rng, whole = np.random.default_rng(seed), len(x) - len(x) % case.batch  # a scan has no short last batch
    for _ in range(case.epochs):
        order = rng.permutation(len(x)) if case.batch < len(x) else np.arange(len(x))
        state = epoch(state, rate, order[:whole].astype(np.int32).reshape(-1, case.batch), x, y)
    return jax.block_until_ready(state[0])


def train(case: Case) -> Job:
    jax.config.update("jax_enable_x64", case.dtype == "float64")
    data, epoch = load(case), jax.jit(_epoch(case))
    x, y = jnp.asarray(data.x), jnp.asarray(data.y)

    def job():
        weights = [jnp.asarray(w) for w in starting_weights(case)]
        weights = _fit(case, epoch, (weights, _optimizer(case, case.rate).init(weights)), case.rate, x, y)
        return lambda: score(_outputs(case, weights, data.test_x), data)

    return job


def sweep(case: Case) -> Job:
    """For each seed, `vmap` over the rates, which then share their batches as ours do."""
    data, rates = load(case), jnp.array(SWEEP_RATES)
    epoch = jax.jit(jax.vmap(_epoch(case), in_axes=(0, 0, None, None, None)))
    x, y, held_x = (jnp.asarray(a) for a in (data.x[:SWEEP_ROWS], data.y[:SWEEP_ROWS], data.x[SWEEP_ROWS:]))
    outputs = jax.jit(jax.vmap(lambda weights, x: _outputs(case, weights, x), in_axes=(0, None)))

    def job():
        stacks = []
        for seed in range(SWEEP_SEEDS):
            weights = [jnp.stack([w] * len(rates)) for w in starting_weights(case, seed)]
            stacks.append(
                _fit(case, epoch, (weights, _optimizer(case, 1.0).init(weights)), rates, x, y, seed)
            )
        right = sum((outputs(stack, held_x).argmax(-1) == data.y[SWEEP_ROWS:]).sum(-1) for stack in stacks)
        best = int(right.argmax())
        return lambda: np.mean([score(outputs(stack, data.test_x)[best], data) for stack in stacks])

    return job
