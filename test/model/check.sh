#!/bin/sh
# Checks claims.pml exhaustively, then removes each safety in turn and demands a
# counterexample, as it does for each known limit.
# Needs spin and a C compiler (CC, default cc).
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

# search CC_FLAGS SPIN_FLAGS... leaves its report in pan.out. It stores whole states, not hashes.
search() {
	flags=$1
	shift
	rm -f claims.pml.trail
	spin "$@" -a claims.pml >pan.out 2>&1 || fail "spin rejected the model"
	# shellcheck disable=SC2086 # several flags
	"$cc" $flags -w -DSAFETY -DNOREDUCE -DMEMLIM=1024 -o pan pan.c
	./pan -w20 -m1000000 >pan.out 2>&1 || fail "the verifier stopped"
}

search -O1
grep -q 'errors: 0$' pan.out || {
	spin -T -t claims.pml >&2
	fail "an invariant does not hold"
}
if grep -Eqi 'not completed|too small|out of memory|MEMLIM bound' pan.out; then
	fail "the search was incomplete"
fi
awk '/states, stored/ { states = $1 } /transitions \(=/ { steps = $1 }
	END { printf "paired, fenced, no_theft and edit_kept hold: %d states, %d transitions, search complete\n", states, steps }' pan.out

# refute TITLE PROPERTY SPIN_FLAGS... goes breadth first, so its counterexample is a short one.
refute() {
	title=$1 property=$2
	shift 2
	search "-O0 -DBFS" "-DONLY=$property" "$@"
	grep -q "assertion violated $property" pan.out || fail "no counterexample for: $title"
	printf '\n%s:\n' "$title"
	spin "-DONLY=$property" "$@" -T -t claims.pml | grep -E '^(a|b|it) ' | sed 's/^/  /'
}

# without SWITCH INVARIANT
without() { refute "$1 breaks $2" "$2" "-D$1"; }

# limit PROPERTY
limit() { refute "Known limit: with every safety, $1 does not hold" "$1"; }

without NO_SWAP no_theft
without NO_REVISION fenced
without NO_ORPHAN_CREATE no_theft
without NO_ABSENCE_PROOF paired
without NO_DIGEST edit_kept
without NO_TENTATIVE no_theft
without NO_RECORD_CONDITION edit_kept
without NO_FRESH_CONFIRM no_theft
without NO_FIRM_UPSERT no_theft

limit release_fits
limit tentative_kept
