"""Steps to converge in float32 and in bfloat16, on the same seeds."""

import shiftlearn as sl

OPTIONS = {"net": "256,256", "lr": 0.05, "noise": 0.05, "seeds": 3, "steps": 100_000}

if __name__ == "__main__":
    for target in ("fk:d=50,k=9", "parity:d=30,k=15"):
        for precision in ("float32", "bfloat16"):
            runs = sl.train(target, "default", precision=precision, jobs=1, **OPTIONS).runs
            print(target, precision, [run.converged_at for run in runs])
