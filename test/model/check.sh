#!/bin/sh
# Checks claims.pml exhaustively, then removes each safety in turn and demands a
# counterexample. Needs spin and a C compiler (CC, default cc).
set -eu

cc=${CC:-cc}
for tool in spin "$cc"; do
	command -v "$tool" >/dev/null || { echo "$tool is not on PATH; install it" >&2; exit 1; }
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
cp "$(dirname "$0")/claims.pml" "$work"
cd "$work"

fail() {
	cat pan.out >&2
	echo "FAIL: $1" >&2
	exit 1
}

# search SPIN_FLAGS... leaves its report in pan.out. It goes breadth first, so a
# counterexample is a shortest one, and stores whole states, not hashes.
search() {
	rm -f claims.pml.trail
	spin "$@" -a claims.pml >pan.out 2>&1 || fail "spin rejected the model"
	"$cc" -O1 -w -DSAFETY -DBFS -DNOREDUCE -DMEMLIM=1024 -o pan pan.c
	./pan -w20 >pan.out 2>&1 || fail "the verifier stopped"
}

search
grep -q 'errors: 0$' pan.out || {
	spin -T -t claims.pml >&2
	fail "an invariant does not hold"
}
if grep -Eqi 'not completed|too small|out of memory|MEMLIM bound' pan.out; then
	fail "the search was incomplete"
fi
awk '/states, stored/ { states = $1 } /transitions \(=/ { steps = $1 }
	END { printf "paired, fenced and no_theft hold: %d states, %d transitions, search complete\n", states, steps }' pan.out

# without SWITCH INVARIANT
without() {
	search "-D$1" "-DONLY=$2"
	grep -q "assertion violated $2" pan.out || fail "$1 does not break $2"
	printf '\n%s breaks %s:\n' "$1" "$2"
	spin "-D$1" "-DONLY=$2" -T -t claims.pml | grep -E '^(a|b|batch|neither|each) ' | sed 's/^/  /'
}

without NO_SWAP no_theft
without NO_REVISION fenced
without NO_ORPHAN_CREATE no_theft
without NO_ABSENCE_PROOF paired
