#!/usr/bin/env bash
# Runs every Fuzz function in turn: go test takes only one at a time.
# Usage: hack/fuzz.sh FUZZTIME
set -euo pipefail
cd "$(dirname "$0")/.."
fuzztime=${1:?usage: hack/fuzz.sh FUZZTIME}

fuzzers=$(grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' cmd internal pkg test | sort) || {
	echo "no Fuzz function found" >&2
	exit 1
}
while IFS=: read -r file declaration; do
	name=${declaration#func }
	echo "== $name ($file)"
	go test "./$(dirname "$file")" -run '^$' -fuzz "^$name\$" -fuzztime "$fuzztime" -fuzzminimizetime 1s </dev/null
done <<<"$fuzzers"
