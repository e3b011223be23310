"""The samples that parity-correlation needs against d, beside the bound of Theorem 4.3.

    python benchmarks/parity_samples.py [--seeds 100] [--plot docs/img/parity-samples.png]

A wrong parity errs on half of all inputs, so a mean excess error of 0.05 * (1 - 2η) / 2 means that
95% of the runs are exact. The bound is taken at the same chance of failure.
"""

import argparse

from threadpoolctl import threadpool_limits

from shiftlearn.plots.style import new_figure, save_figure
from shiftlearn.theory.guarantees import excess_error, samples_needed
from shiftlearn.theory.shift.parity_correlation import printed_bound

NOISE, FAILURE = 0.05, 0.05
SIZES = {"vote": (10, 20, 50, 100, 200, 400), "midpoint": (10, 20, 50)}


def measure(decoder, d, seeds):
    """The budget that the search finds, and the share of fresh seeds that are exact with it."""
    target = f"parity:d={d},k={d // 2}"
    setting = {"method": f"parity-correlation:decoder={decoder}", "noise": NOISE, "seeds": seeds}
    # The factor keeps the test set's own scatter from deciding a tie.
    epsilon = 1.02 * FAILURE * (1 - 2 * NOISE) / 2
    # The midpoint rule's own default is the bound, which is a slow place to start from.
    most = 200 * d * d if decoder == "midpoint" else None
    budget = samples_needed(target, epsilon=epsilon, most=most, **setting).budget
    fresh = excess_error(target, budget=budget, seed=seeds, **setting)
    return budget, fresh.errors.count(0) / seeds


def bound(d):
    return printed_bound(d, d // 2, NOISE, FAILURE)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--plot", default="docs/img/parity-samples.png")
    options = parser.parse_args()
    figure, (axes,) = new_figure()
    ticks = SIZES["vote"]
    axes.plot(ticks, [bound(d) for d in ticks], "k--", label="bound of Theorem 4.3 (a formula)")
    print("| decoder | d | samples | exact on fresh seeds | bound | bound / samples |")
    print("|---|--:|--:|--:|--:|--:|")
    for decoder, sizes in SIZES.items():
        budgets = []
        for d in sizes:
            budget, share = measure(decoder, d, options.seeds)
            budgets.append(budget)
            print(
                f"| {decoder} | {d} | {budget:,} | {share:.0%} | {bound(d):,.0f} "
                f"| {bound(d) / budget:,.0f} |",
                flush=True,
            )
        axes.plot(sizes, budgets, "o-", label=f"{decoder} decoder (measured)")
    axes.set(xscale="log", yscale="log", xlabel="inputs d", ylabel="samples")
    axes.set_title(f"Samples for 95% exact recovery of a d/2-parity at noise {NOISE}")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.legend(frameon=False)
    save_figure(figure, options.plot)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
