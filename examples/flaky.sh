#!/bin/sh
# A flaky test whose failure needs a combination of flags. To find it without reading further:
#
#   shiftlearn design --inputs examples/flaky_flags.txt --budget 1000 -o queries.csv
#   shiftlearn label --command 'sh examples/flaky.sh' queries.csv -o labels.csv
#   shiftlearn fit labels.csv

: "${FLAG_threads:?run this script through shiftlearn label, which sets the flags}"

# The reader and the writer disagree on the layout when exactly one of these two is on.
mismatch=$((FLAG_mmap != FLAG_compress))
race=$((FLAG_threads && mismatch && !FLAG_fsync))

# Luck comes from the row's line in the table, only so that the tutorial is repeatable. Two runs
# of one configuration can still differ.
luck=$(((SHIFTLEARN_LINE * 7919 + 104729) % 32749))
luck=$((luck * luck % 32749 * luck % 32749 % 100))

# The race strikes 9 times in 10, and 3 runs in 100 fail for no reason.
exit $((luck < (race ? 90 : 3)))
