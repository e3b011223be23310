#!/bin/sh
# Build checksum.c with the given flags and no others, and run it.
# gcc ignores most flags at -O0, so this starts from -O1 and turns every listed flag off first.
here=$(dirname "$0")
program=$(mktemp)
trap 'rm -f "$program"' EXIT
gcc -O1 $(sed 's/^-f/-fno-/' "$here/flags.txt") "$@" "$here/checksum.c" -o "$program" || exit 125
"$program"
