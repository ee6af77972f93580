#!/usr/bin/env bash
# Removes each safety mechanism in turn, and demands that the simulation then
# finds the harm that the mechanism prevents. The checkout is not changed: an
# overlay compiles all removals into one binary, and MUTATE_REMOVAL turns one on.
#
# Usage: test/simulation/mutate.sh [NAME]...
# Each NAME has a function remove_NAME below. With none, all are tried.
set -euo pipefail
cd "$(dirname "$0")/../.."

runs=${MUTATE_RUNS:-20000}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "mutate: $*" >&2
	exit 1
}

declare -A overlay harms

# replace FILE OLD NEW edits the overlay's copy of FILE, in which OLD must occur once.
replace() {
	local file=$1 old=$2 new=$3 text copy=$work/$1
	if [[ ! -e $copy ]]; then
		install -D -m 644 "$file" "$copy"
		printf '%s\nimport "os"\nvar removal = os.Getenv("MUTATE_REMOVAL")\n' "$(grep -m1 '^package ' "$file")" >"${copy%/*}/removal.go"
		overlay[$file]=1 overlay[${file%/*}/removal.go]=1
	fi
	text=$(<"$copy")
	if [[ $text != *"$old"* || ${text#*"$old"} == *"$old"* ]]; then
		fail "the removal '$name' no longer applies: $file must hold this text once; update $0:"$'\n'"  $old"
	fi
	printf '%s\n' "${text%%"$old"*}$new${text#*"$old"}" >"$copy"
}

# statement FILE OLD NEW runs NEW in place of the statement OLD, while the removal is on.
statement() {
	replace "$1" "$2" "if removal == \"$name\" { $3 } else { $2 }"
}

# condition FILE OLD NEW [BEFORE AFTER] does the same for a condition. The text around it tells it from its like.
condition() {
	replace "$1" "${4-}$2${5-}" "${4-}(removal == \"$name\" && ($3) || removal != \"$name\" && ($2))${5-}"
}

upsert='existed && next != nil && t.blind[key] && t.canUpsert(old, *next)'
transaction=internal/transaction/transaction.go
rights=internal/plan/rights.go

# Each removal names, in harm, the offence that must be found. One of the
# rules "durable" and "reversible" is looked for among the schedules of accidents.

remove_swap() { # a claim is UPSERTed, whatever it has become
	harm='no-theft: foreign record taken'
	condition $transaction "$upsert" 'existed && next != nil && (key.Type == record.TXT || t.blind[key] && t.canUpsert(old, *next))'
}

remove_revision() { # a claim's successor can equal it
	harm='fenced: claim not swapped'
	statement internal/plan/draft.go 'c.Revision = d.revisionAt(key)' 'c.Revision = "same"'
}

remove_orphan() { # the record under a seeming orphan is UPSERTed
	harm='no-theft: foreign record taken'
	statement internal/plan/write.go 'd.setRecord(in.want.Set)' \
		'd.setRecord(in.want.Set); if in.stored == nil && len(in.Deciding) > 0 { d.tx.Overwrite(in.Key) }'
	condition $transaction "$upsert" 'next != nil && t.blind[key] && (!existed || t.canUpsert(old, *next))'
}

remove_overlay() { # a write is known only once a read shows it
	harm='convergent: own write not listed'
	statement pkg/consistency/batch.go 'r.overlay(r.zone, transaction.Effects(changes))' ''
}

remove_pairing() { # a claim that has been seen is not written, as in the registry
	harm='paired: written without its claim'
	replace internal/plan/write.go 'if refusal := d.inherit(in); refusal != nil {' \
		'if removal == "pairing" && len(in.Deciding) > 0 { return nil } else if refusal := d.inherit(in); refusal != nil {'
}

remove_digest() { # a record counts as the one that its claim was written for
	harm='no-theft: remade record deleted'
	statement internal/plan/facts.go 'st.Edited = len(st.Deciding) > 0 && !slices.ContainsFunc(st.Deciding, fits)' ''
}

remove_tentative() { # a heal or an adoption writes a firm claim
	harm='no-theft: firm claim on a record that nothing showed'
	statement internal/plan/write.go 'next.Tentative = !d.isFirmAt(in, key, homes)' 'next.Tentative = in.State != Unowned && !d.isFirmAt(in, key, homes)'
}

remove_condition() { # a record is UPSERTed, whatever it has become
	harm='no-theft: unowned record taken'
	condition $transaction "$upsert" 'existed && next != nil && key.Type != record.TXT && !t.guards[key] && t.canUpsert(old, *next)'
}

remove_stamp() { # a stamp is written, and never read
	harm='durable: held record deleted'
	condition internal/plan/facts.go 'c.Hold != "" && !slices.Contains(ids, c.Hold)' false
}

remove_order() { # new names do not wait for the stamps of a hold that no journal has
	harm='durable: hold lost in a restart'
	statement pkg/provider/deletes.go 'pl.postpone(added)' ''
}

remove_storing() { # a hold is not in the journal before its stamps are sent
	harm='durable: hold lost in a restart'
	condition internal/guard/recall.go 'e.Unknown' false 'if ' $' {\n\t\t\t\tpending'
}

remove_window() { # what has gone earlier holds no delete
	harm='durable: delete not held'
	condition internal/guard/judge.go 'l.Window == 0' true
}

remove_ids() { # every hold has the same id, so one approval is for all later ones
	harm='durable: delete not held'
	statement internal/guard/state.go 'hold.add(d.Record)' 'hold.ID = hold.ID[:1] + "0000000"; hold.add(d.Record)'
}

remove_recall() { # the window is kept only in the process
	harm='durable: window lost in a restart'
	statement internal/guard/recall.go 's.past.events = append(past.events, s.past.events...)' ''
}

remove_reason() { # a delete needs no reason
	harm='no-theft: deleted while its object names it'
	condition internal/guard/judge.go 'd.Reason == Lacking' false
}

remove_unjudged() { # a copy that only a fresh read shows is deleted with the rest
	harm='no-theft: deleted while its object names it'
	condition internal/plan/decide.go 'slices.Contains(q.Unjudged, s.Key)' false
}

remove_autoid() { # a cluster deletes whatever has its owner id
	harm='no-theft: deleted by a cluster that never wanted it'
	condition internal/plan/facts.go 'r.lacksAutoID(st)' false
}

remove_protection() { # a protected record is deleted like any other
	harm='durable: protected record deleted'
	condition $rights 'st.IsProtected()' false 'case ' $':\n\t\treturn protected'
}

remove_keeping() { # a protected record is taken like any other
	harm='durable: protected record taken'
	condition $rights 'st.State.IsForeign() && (st.IsPinned() || st.IsProtected())' 'st.State.IsForeign() && st.IsPinned()'
}

remove_pin() { # a pinned record follows its object
	harm='durable: pinned record changed'
	condition $rights 'st.State.IsOurs() && st.IsPinned()' false 'case ' $':\n\t\treturn pinned'
}

remove_journal() { # a batch is sent without waiting for its entries to be stored
	harm='reversible: change not in the journal'
	condition internal/journal/journal.go 'j.err == nil' false 'if ' $' {\n\t\tj.wake()\n\t}\n\tfor late'
	condition internal/journal/journal.go 'w.queued' false 'for late := false; '
}

remove_choice() { # an undo takes back all that the sidecar did in its time
	harm='reversible: undo changed another name'
	condition internal/command/past.go 'matches(e)' true '&& ' $'\n\t}\n}'
}

remove_moved() { # a record that has left a zone, or made way, counts as deleted
	harm='reversible: undo changed another name'
	condition internal/command/choice.go 'plan.IsSuperseded(e.Reason)' false
}

(($# > 0)) || set -- swap revision orphan overlay pairing digest tentative condition \
	reason unjudged autoid stamp order storing window ids recall protection keeping pin journal choice moved
for name; do
	declare -F "remove_$name" >/dev/null || fail "there is no removal called '$name'"
	[[ ! ${harms[$name]-} ]] || continue
	"remove_$name"
	harms[$name]=$harm
done
files=$(for file in "${!overlay[@]}"; do printf '"%s":"%s",' "$PWD/$file" "$work/$file"; done)
echo "{\"Replace\":{${files%,}}}" >"$work/overlay.json"
go test -c -vet=off -overlay "$work/overlay.json" -o "$work/simulation.test" ./test/simulation ||
	fail "the removals no longer compile; update $0"

# simulate REMOVAL FLAG... writes the simulation's output to the log.
simulate() {
	MUTATE_REMOVAL=$1 "$work/simulation.test" -test.run '^TestSimulate$' -shrink=false "${@:2}" >"$work/log" 2>&1
}

for name; do
	harm=${harms[$name]} accidents=false
	[[ $harm != durable:* && $harm != reversible:* ]] || accidents=true
	simulate "$name" -accidents=$accidents -runs "$runs" -only "$harm" || true
	if ! found=$(grep -m1 "^seed [0-9]*: $harm" "$work/log"); then
		tail -n 20 "$work/log" >&2
		fail "the removal '$name' was not caught in $runs runs"
	fi
	seed=${found#seed } seed=${seed%%:*}
	simulate "" -accidents=$accidents -seed "$seed" -runs 1 -only "$harm" ||
		fail "seed $seed also fails with nothing removed, so it shows nothing about '$name':"$'\n'"$(<"$work/log")"
	printf '%-10s caught by %s\n' "$name" "$found"
done
echo "all $# removals were caught"
