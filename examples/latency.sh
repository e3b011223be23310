#!/bin/sh
# Stands in for a benchmark. It takes a pool size and then some switches, and prints a latency.
pool=$1
shift
on() { case " $switches " in *" $1 "*) echo 1 ;; *) echo 0 ;; esac; }
switches="$*"
echo "latency in ms: $((40 + 96 / pool - 18 * $(on cache) + 7 * $(on logging) \
    + 4 * $(on compress) - 15 * $(on compress) * $(on batch)))"
