"""A flaky test whose failure needs a combination of flags. Find it without reading further.

shiftlearn design --inputs examples/flaky_flags.txt --budget 600 -o queries.csv
shiftlearn label --command 'python3 examples/flaky.py' queries.csv -o labels.csv
shiftlearn fit labels.csv
"""

import json
import os
import random
import sys

with open(os.environ["SHIFTLEARN_ROW"], encoding="utf-8") as row:  # noqa: PTH123 (a quick start)
    flags = json.load(row)

# The reader and the writer disagree on the layout when exactly one of these two is on.
mismatch = flags["mmap"] != flags["compress"]
broken = flags["threads"] and mismatch and not flags["fsync"]

# The race strikes 9 times in 10, and 1 run in 30 fails for no reason. Seeding by the row's line
# only makes the tutorial repeatable: two runs of one configuration can still differ.
luck = random.Random(os.environ.get("SHIFTLEARN_LINE")).random()
sys.exit(1 if luck < (0.9 if broken else 1 / 30) else 0)
