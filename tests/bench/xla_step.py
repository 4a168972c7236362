"""One training step of a small attention layer, for the PTX that XLA dumps of it."""

import jax
import jax.numpy as jnp


def loss(weights: jax.Array, x: jax.Array) -> jax.Array:
    x = (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-5)
    hidden = jax.nn.gelu(jax.nn.softmax(x @ x.T) @ x @ weights)
    return jax.nn.logsumexp(jnp.cumsum(hidden, -1) + jax.scipy.special.gammaln(2 + hidden**2))


jax.jit(jax.grad(loss))(jnp.ones((256, 256)), jnp.ones((512, 256))).block_until_ready()
