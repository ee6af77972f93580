#!/usr/bin/env bash
# Builds the image for each platform into the OCI layout DIRECTORY/image, and an SBOM of each beside it.
# Usage: hack/images.sh DIRECTORY VERSION PLATFORM,... [ARGUMENTS OF buildah build]
set -euo pipefail
cd "$(dirname "$0")/.."
dir=$1 version=$2 platforms=$3
shift 3
name=external-dns-route53-webhook

stage=$(mktemp -d)
list=localhost/$name-list:$$
trap 'buildah manifest rm "$list" >/dev/null; rm -rf "$stage"' EXIT
buildah manifest create "$list" >/dev/null
rm -rf "$dir/image"
mkdir -p "$dir"

for platform in ${platforms//,/ }; do
	image=localhost/$name:$version-${platform#*/}
	buildah build --platform "$platform" --tag "$image" --build-arg "VERSION=$version" "$@" .
	buildah manifest add "$list" "containers-storage:$image" >/dev/null
	buildah push --quiet "$image" "oci-archive:$stage/image.tar"
	SYFT_CHECK_FOR_APP_UPDATE=false syft scan --quiet "oci-archive:$stage/image.tar" --source-name "$name" --source-version "$version" \
		--output "spdx-json=$dir/${name}_${version}_${platform/\//_}.spdx.json"
done
buildah manifest push --quiet --all "$list" "oci:$dir/image:$version"
