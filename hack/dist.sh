#!/usr/bin/env bash
# Builds a release in dist/: an archive for each platform, the chart and SHA256SUMS.
# Usage: hack/dist.sh VERSION [IMAGE]
# With an IMAGE that names its registry, the chart pulls that by default.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?usage: hack/dist.sh VERSION}
name=external-dns-route53-webhook

command -v helm >/dev/null || {
	echo "dist: helm is needed to package the chart: put it on PATH, or run make release-tools" >&2
	exit 1
}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
	os=${platform%/*} arch=${platform#*/}
	archive=${name}_${version}_${os}_$arch
	echo "building $archive"
	mkdir "$stage/$archive"
	# The Dockerfile uses the same flags.
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath \
		-ldflags "-s -w -X main.version=$version" -o "$stage/$archive/webhook" ./cmd/webhook
	cp LICENSE "$stage/$archive/"
	tar -C "$stage" -czf "dist/$archive.tar.gz" "$archive"
done

# A chart's version must be semantic, so an untagged build keeps that of Chart.yaml.
chart=(--app-version "$version")
if [[ $version =~ ^v?([0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)$ ]]; then
	chart+=(--version "${BASH_REMATCH[1]}")
fi
cp -R "charts/$name" "$stage/chart"
if [[ ${2:-} == */* ]]; then
	sed "s|^      repository:\$|& $2|" "charts/$name/values.yaml" >"$stage/chart/values.yaml"
fi
helm package "$stage/chart" "${chart[@]}" --destination dist

sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
(cd dist && "${sum[@]}" -- *.tar.gz *.tgz >SHA256SUMS)
