"""The same SGD in PyTorch and JAX, each in its fastest plain form.

Each function returns a callable that takes one step on each batch of `x` and `y`, which are float32
signs of shapes (steps, batch, d) and (steps, batch), and returns the last loss.
"""

import numpy as np


def eager_torch(parameters, lr):
    import torch

    torch.set_num_threads(1)
    tensors = [torch.tensor(array, requires_grad=True) for array in parameters]

    # No modules and no optimiser object: both add overhead to every step.
    def run(x, y):
        for values, labels in zip(torch.from_numpy(x), torch.from_numpy(y), strict=True):
            for layer in range(0, len(tensors) - 2, 2):
                values = torch.nn.functional.linear(values, *tensors[layer : layer + 2]).relu_()
            outputs = torch.nn.functional.linear(values, *tensors[-2:])[:, 0]
            loss = torch.nn.functional.mse_loss(outputs, labels)
            gradients = torch.autograd.grad(loss, tensors)
            with torch.no_grad():
                torch._foreach_add_(tensors, gradients, alpha=-lr)
        return loss.item()

    return run


def jax_scan(parameters, lr, transposed):
    """`transposed` stores weights as (inputs, units). Which is faster depends on the shape."""
    import jax
    import jax.numpy as jnp

    def loss(arrays, values, labels):
        for layer in range(0, len(arrays), 2):
            weights = arrays[layer] if transposed else arrays[layer].T
            values = (jax.nn.relu(values) if layer else values) @ weights + arrays[layer + 1]
        return jnp.mean((values[:, 0] - labels) ** 2)

    def step(arrays, batch):
        value, gradients = jax.value_and_grad(loss)(arrays, *batch)
        return [a - lr * g for a, g in zip(arrays, gradients, strict=True)], value

    scan = jax.jit(lambda arrays, data: jax.lax.scan(step, arrays, data), donate_argnums=0)
    state = [jnp.array(np.ascontiguousarray(a.T if transposed else a)) for a in parameters]

    def run(x, y):
        state[:], losses = scan(state, (x, y))
        return float(losses[-1])

    return run
