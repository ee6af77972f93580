#!/usr/bin/env bash
# Removes each safety mechanism in turn, and demands that the simulation then
# finds the harm that the mechanism prevents. The checkout is not changed: each
# removal is compiled in through an overlay.
#
# Usage: test/simulation/mutate.sh [swap|revision|orphan|overlay|pairing]...
set -euo pipefail
cd "$(dirname "$0")/../.."

runs=${MUTATE_RUNS:-20000}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "mutate: $*" >&2
	exit 1
}

# replace FILE OLD NEW edits a copy of FILE, in which OLD must occur once.
replace() {
	local file=$1 old=$2 new=$3 text copy
	copy=$work/$name-$(basename "$file")
	text=$(<"$file")
	if [[ $text != *"$old"* || ${text#*"$old"} == *"$old"* ]]; then
		fail "the removal '$name' no longer applies: $file must hold this text once; update $0:"$'\n'"  $old"
	fi
	printf '%s\n' "${text%%"$old"*}$new${text#*"$old"}" >"$copy"
	overlay+="${overlay:+,}\"$PWD/$file\":\"$copy\""
}

upsert_case='case existed && next != nil && d.upsert[key] && d.canUpsert(old, *next):'

# Each removal names, in harm, the offence that must be found.

remove_swap() { # a claim is UPSERTed, whatever it has become
	harm='no-theft: foreign record taken'
	replace pkg/ownership/draft.go "$upsert_case" \
		'case existed && next != nil && (key.Type == record.TXT || d.upsert[key] && d.canUpsert(old, *next)):'
}

remove_revision() { # a claim's successor can equal it
	harm='no-theft: foreign record taken'
	replace pkg/ownership/edit.go 'c.Revision = e.revisionAt(key)' 'c.Revision = ""'
}

remove_orphan() { # the record under a seeming orphan is UPSERTed
	harm='no-theft: foreign record taken'
	replace pkg/ownership/put.go 'e.note(w.Set.Key, Create, "", "%s", reason)' \
		'e.after.upsert[w.Set.Key] = len(locks) > 0; e.note(w.Set.Key, Create, "", "%s", reason)'
	replace pkg/ownership/draft.go "$upsert_case" \
		'case next != nil && d.upsert[key] && (!existed || d.canUpsert(old, *next)):'
}

remove_overlay() { # a write is known only once a read shows it
	harm='convergent: own write not listed'
	replace pkg/consistency/batch.go 'r.overlay(r.zone, changes)' ''
}

remove_pairing() { # a claim that has been seen is not written, as in the registry
	harm='paired: written without its claim'
	replace pkg/ownership/put.go 'e.hold(holding{w.Set, w.Claim, w.ClaimType}, locks)' \
		'if len(locks) == 0 { e.hold(holding{w.Set, w.Claim, w.ClaimType}, locks) }'
}

(($# > 0)) || set -- swap revision orphan overlay pairing
for name; do
	overlay= harm=
	declare -F "remove_$name" >/dev/null || fail "there is no removal called '$name'"
	"remove_$name"
	echo "{\"Replace\":{$overlay}}" >"$work/overlay.json"
	go test -c -vet=off -overlay "$work/overlay.json" -o "$work/simulation.test" ./test/simulation ||
		fail "the removal '$name' no longer compiles; update $0"
	"$work/simulation.test" -test.run '^TestSimulate$' -runs "$runs" -only "$harm" >"$work/log" 2>&1 || true
	if ! found=$(grep -m1 "^seed [0-9]*: $harm" "$work/log"); then
		tail -n 20 "$work/log" >&2
		fail "the removal '$name' was not caught in $runs runs"
	fi
	printf '%-9s caught by %s\n' "$name" "$found"
done
echo "all $# removals were caught"
