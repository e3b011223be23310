"""The interval, each method's bound and the time, for matrices whose sign rank is studied.

python benchmarks/sign_rank.py [MATRIX ...]

A listed matrix is passed as bare entries, so that no search can use its family.
"""

import sys

from shiftlearn.theory.signrank.bounds import sign_rank
from shiftlearn.theory.signrank.specs import resolve_matrix

MATRICES = [
    "identity:n=16",
    "greater-than:n=16",
    *(f"hadamard:n={n}" for n in (4, 16, 64)),
    *(
        f"razborov-sherstov:m={m},width={width}"
        for m, width in ((1, 4), (2, 2), (2, 3), (3, 2), (2, 4), (3, 49152))
    ),
]

if __name__ == "__main__":
    sign_rank("random:n=8")  # loads the kernels
    for spec in sys.argv[1:] or MATRICES:
        signs = resolve_matrix(spec).signs
        result = sign_rank(spec if signs is None else signs)
        methods = ", ".join(f"{bound.method} {bound.value:,}" for bound in result.bounds)
        interval = f"[{result.lower:,}, {result.upper:,}]"
        cut = " (cut short)" if result.timed_out else ""
        print(f"{spec}: {interval} in {result.seconds:.2f} s{cut}; {methods}")
