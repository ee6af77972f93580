#!/usr/bin/env bash
# Installs the tools of make e2e, model and lint, or those of a release, unless they are there already.
# Usage: hack/install-tools.sh DIRECTORY [release]
set -euo pipefail
tools=${1:?usage: hack/install-tools.sh DIRECTORY}
mkdir -p "$tools"
tools=$(cd "$tools" && pwd)

die() {
	echo "install-tools: $*" >&2
	exit 1
}

# controller VERSION TOOLCHAIN builds stock external-dns.
controller() {
	local module=sigs.k8s.io/external-dns@$1 dir=$tools/external-dns-$1
	# The chart tests read the official chart and the CRD from the module.
	(cd "$tools" && GOTOOLCHAIN=$2 go mod download "$module")
	[[ -x $dir/external-dns ]] && return
	echo "building external-dns $1, which takes several minutes"
	(cd "$tools" && GOBIN=$dir GOTOOLCHAIN=$2 go install "$module")
}

# conda NAME PACKAGE=VERSION... installs conda-forge packages in a directory of their own.
conda() {
	local dir=$tools/$1 package missing=
	shift
	for package; do
		compgen -G "$dir/conda-meta/${package/=/-}-*.json" >/dev/null || missing=1
	done
	[[ $missing ]] || return 0
	command -v micromamba >/dev/null ||
		die "micromamba is needed to install $*: put it on PATH (see https://mamba.readthedocs.io) and run make tools again"
	echo "installing $*"
	rm -rf "$dir"
	micromamba create --quiet --yes --prefix "$dir" --override-channels --channel conda-forge "$@"
}

# debian PACKAGE... installs those packages whose command of the same name is missing.
debian() {
	local package missing=()
	for package; do
		command -v "$package" >/dev/null || missing+=("$package")
	done
	[[ ${#missing[@]} -gt 0 ]] || return 0
	command -v apt-get >/dev/null || die "install ${missing[*]} with your package manager and run make tools again"
	[[ $EUID -eq 0 ]] || die "run 'sudo apt-get install ${missing[*]}' and then make tools again"
	echo "installing ${missing[*]}"
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

# Unpacks promtool from Debian's package. Installing that would start a server.
unpack_promtool() {
	local dir=$tools/prometheus package=promtool
	[[ -x $dir/bin/promtool ]] && return
	command -v promtool >/dev/null && return
	command -v apt-get >/dev/null || die "put promtool, which comes with Prometheus, on PATH and run make tools again"
	[[ $EUID -ne 0 ]] || apt-get update -qq
	# Up to Debian 12 it has no package of its own.
	[[ $(apt-cache search --names-only '^promtool$') ]] || package=prometheus
	echo "unpacking promtool"
	rm -rf "$dir"
	mkdir -p "$dir/bin" "$dir/package"
	(cd "$dir/package" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb .)
	mv "$dir/package/usr/bin/promtool" "$dir/bin/"
	rm -rf "$dir/package"
}

if [[ ${2:-} == release ]]; then
	debian buildah
	conda release kubernetes-helm=4.2.0 skopeo=1.22.0 syft=1.44.0
	exit
fi

debian gcc spin chromium
unpack_promtool
conda kube kubernetes-server=1.34.3 etcd=3.4.16 kubernetes-helm=4.2.0
conda lint golangci-lint=2.12.2 actionlint=1.7.12 shellcheck=0.11.0
conda moto moto=5.1.22 flask=3.1.3 flask-cors=6.0.2
controller v0.21.0 auto
controller v0.24.0 go1.27.3
# The chart tests read the flags of the other versions from their source.
(cd "$tools" && GOTOOLCHAIN=go1.27.3 go mod download sigs.k8s.io/external-dns@v0.{15.0,15.1,16.0,17.0,18.0,19.0,20.0,22.0,23.0})
# They check the GitOps examples against these projects' schemas.
(cd "$tools" && GOTOOLCHAIN=go1.27.3 go mod download github.com/argoproj/argo-cd/v3@v3.6.7 \
	github.com/fluxcd/helm-controller@v1.7.3 github.com/fluxcd/source-controller@v1.10.3)
echo "the tools are in $tools"
