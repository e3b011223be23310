"""Run-steps a second for stacked seeds on a PyTorch device, beside one eager loop on it.

python benchmarks/device_stack.py [DEVICE [SEEDS]]
"""

import sys
import time

import torch

import shiftlearn as sl

STEPS = 2000


def eager_rate(device):
    nn = torch.nn
    network = nn.Sequential(nn.Linear(50, 1024), nn.ReLU(), nn.Linear(1024, 1)).to(device)
    optimizer = torch.optim.SGD(network.parameters(), lr=0.01)
    x = 1 - 2 * torch.randint(2, (STEPS, 64, 50), device=device).float()
    batches = list(zip(x, x[..., :25].prod(dim=-1, keepdim=True), strict=True))
    for _ in range(2):  # the first pass warms up
        start = time.perf_counter()
        for rows, labels in batches:
            optimizer.zero_grad()
            loss = nn.functional.mse_loss(network(rows), labels)
            loss.backward()
            optimizer.step()
        assert loss.isfinite()
    return STEPS / (time.perf_counter() - start)


def stacked_rate(device, seeds):
    options = {"device": device, "seeds": seeds, "steps": 5 * STEPS, "no_stop": True}
    runs = sl.train("parity:d=50,k=25", "low-weight", **options).runs
    assert not any(run.diverged for run in runs)
    return sum(run.steps for run in runs) / sum(run.seconds for run in runs)


if __name__ == "__main__":
    device = sys.argv[1] if len(sys.argv) > 1 else "cuda"
    seeds = int(sys.argv[2]) if len(sys.argv) > 2 else 128
    eager, stacked = eager_rate(device), stacked_rate(device, seeds)
    print(f"eager {eager:,.0f}/s, {seeds} stacked seeds {stacked:,.0f}/s: {stacked / eager:.1f}×")
