#!/usr/bin/env bash
# Prints the changelog's section for a release. It fails unless that is the newest, and the chart is of that version.
# Usage: hack/notes.sh VERSION
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?usage: hack/notes.sh VERSION}
chart=charts/external-dns-route53-webhook/Chart.yaml

for found in "v$(sed -n 's/^version: //p' $chart)" "$(sed -n 's/^appVersion: //p' $chart)" "v$(sed -n '/^## /{s///p;q;}' CHANGELOG.md)"; do
	[[ $found == "$version" ]] && continue
	echo "notes: the release is $version, and not $found: set version and appVersion in $chart, and begin CHANGELOG.md with \"## ${version#v}\"" >&2
	exit 1
done
awk '/^## / { sections++; next } sections == 1' CHANGELOG.md
