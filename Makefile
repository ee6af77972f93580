VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
REGISTRY  ?=
IMAGE     ?= $(addsuffix /,$(REGISTRY))external-dns-route53-webhook
ENGINE    ?= docker
PLATFORMS ?= linux/amd64,linux/arm64
SEED      ?= 1
RUNS      ?= 300
FUZZTIME  ?= 10s
TOOLS     ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/edr53

# The end-to-end suites find their tools here. No name may start with
# EXTERNAL_DNS_, because the controller reads those as flags.
export KUBEBUILDER_ASSETS   ?= $(TOOLS)/kube/bin
export E2E_CONTROLLER_V0_21 ?= $(TOOLS)/external-dns-v0.21.0/external-dns
export E2E_CONTROLLER_V0_24 ?= $(TOOLS)/external-dns-v0.24.0/external-dns
export E2E_MOTO             ?= $(TOOLS)/moto/bin/moto_server
export PATH := $(TOOLS)/kube/bin:$(TOOLS)/prometheus/bin:$(TOOLS)/lint/bin:$(PATH):$(TOOLS)/release/bin

E2E_PACKAGES = $(sort ./test/e2e/ ./test/chart/ ./internal/kube/ \
	$(dir $(shell grep -rlE --include='*_test.go' '^//go:build .*e2e' ./cmd ./internal ./pkg ./test)))
# By default each process that has the race detector sleeps for a second as it ends.
RACE = GORACE=atexit_sleep_ms=0 GOGC=400 go test -race -timeout 30m
IMAGE_ARGS = --build-arg VERSION=$(VERSION) --build-arg REVISION=$(shell git rev-parse HEAD 2>/dev/null) -t $(IMAGE):$(VERSION)

.DEFAULT_GOAL := help
.PHONY: help build test soak demo e2e bench simulate accidents namings canaries liveness mutate compat model contract fuzz lint tools release-tools image push dist release publish check-release check-dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/webhook
	go build -ldflags "-X main.version=$(VERSION)" -o bin/webhook ./cmd/webhook

test: ## Run the tests that need only Go, less the soaks; those of single packages with the race detector
	$(RACE) -skip '^TestSoak' ./internal/... ./pkg/...
	go test -skip '^TestSoak' ./cmd/... ./test/...

soak: ## Run all the rest with the race detector: the soaks, the commands and the scenarios
	$(RACE) -run '^TestSoak' $(sort $(dir $(shell grep -rl '^func TestSoak' ./internal ./pkg)))
	$(RACE) ./cmd/... ./test/...

demo: ## Show the lost-ownership bug and its fix, against the simulator
	go run ./test/cmd/demo

e2e: ## Test with real controllers, an API server and helm (needs make tools)
	go test -tags e2e -count=1 -timeout 40m $(addsuffix ...,$(E2E_PACKAGES))

bench: ## Measure requests, time and memory, and print the tables of docs/design/performance.md
	@mkdir -p bin
	@go test ./test/bench -count=1 -timeout 60m -run '^TestTable$$' -v -args -table="$(CURDIR)/bin/bench.md" >&2
	@cat bin/bench.md

simulate: ## Run random fault schedules (SEED, RUNS)
	go test -c -o bin/simulation.test ./test/simulation
	bin/simulation.test -test.run '^TestSimulate$$' -seed=$(SEED) -runs=$(RUNS)

accidents: RUNS = 200
accidents: ## Run random schedules against the deletion guard, protection, pins and the journal (SEED, RUNS)
	go test -c -o bin/simulation.test ./test/simulation
	bin/simulation.test -test.run '^TestSimulate$$' -accidents -seed=$(SEED) -runs=$(RUNS)

namings: ## Run the schedules of simulate with a different claim prefix in each cluster (SEED, RUNS)
	go test -c -o bin/simulation.test ./test/simulation
	bin/simulation.test -test.run '^TestSimulate$$' -namings -seed=$(SEED) -runs=$(RUNS)

canaries: ## Run the schedules of simulate with weighted clusters that are drained and retired (SEED, RUNS)
	go test -c -o bin/simulation.test ./test/simulation
	bin/simulation.test -test.run '^TestSimulate$$' -canaries -seed=$(SEED) -runs=$(RUNS)

liveness: RUNS = 10
liveness: ## Check progress and reporting in large random worlds (SEED, RUNS)
	go test -c -o bin/liveness.test ./test/liveness
	bin/liveness.test -test.run '^TestLiveness$$' -test.timeout 0 -seed=$(SEED) -runs=$(RUNS)

mutate: ## Check that the simulation notices each safety rule's removal
	test/simulation/mutate.sh

compat: ## Check that what was released still works, or is in CHANGELOG.md (needs the git history)
	go test -tags compat -count=1 -timeout 30m ./test/compat

model: ## Model-check the claim protocol (needs make tools)
	test/model/check.sh

contract: ## Check what the sidecar assumes of Route 53
	go test -count=1 -v ./test/contract

fuzz: ## Run each fuzzer in turn (FUZZTIME)
	hack/fuzz.sh $(FUZZTIME)

lint: ## Run golangci-lint, go vet, actionlint and shellcheck (needs make tools)
	golangci-lint run ./...
	go vet -tags compat,e2e,release ./...
	actionlint
	shellcheck hack/*.sh

tools: ## Install the missing test tools, outside the checkout (TOOLS)
	hack/install-tools.sh "$(TOOLS)"

release-tools: ## Install the missing tools of a release (TOOLS)
	hack/install-tools.sh "$(TOOLS)" release

image: ## Build the image for this machine (IMAGE, VERSION, ENGINE)
	$(ENGINE) build $(IMAGE_ARGS) .

push: ## Build the image for PLATFORMS and push it, with docker buildx (IMAGE, VERSION)
	docker buildx build --platform $(PLATFORMS) --push $(IMAGE_ARGS) .

dist: ## Build the archives, the packaged chart and their checksums in dist/ (needs helm)
	hack/dist.sh $(VERSION) $(IMAGE)

release: ## Add to dist/ the image for PLATFORMS, its SBOMs and the notes (REGISTRY, VERSION; needs make release-tools)
	hack/notes.sh $(VERSION) >/dev/null
	hack/dist.sh $(VERSION) $(IMAGE)
	hack/notes.sh $(VERSION) >dist/NOTES.md
	hack/images.sh dist $(VERSION) $(PLATFORMS) --build-arg REVISION=$(shell git rev-parse HEAD) $(BUILD_ARGS)
	cd dist && sha256sum -- *.spdx.json >>SHA256SUMS

publish: ## Upload the image and the chart that make release has built (REGISTRY, VERSION)
	$(if $(REGISTRY),,$(error set REGISTRY, like registry.example.com))
	skopeo --insecure-policy copy --all oci:dist/image:$(VERSION) docker://$(IMAGE):$(VERSION)
	helm push dist/*.tgz oci://$(REGISTRY)/charts

check-release: ## Run make release in a clone, and its image against the simulator (as root; needs make release-tools)
	go test -tags release -count=1 -timeout 40m -run '^TestRelease' -v ./test/release

check-dist: dist ## Run the binary from an archive, and from go install in a clone
	go test -tags release -count=1 -timeout 40m -run '^Test(Dist|GoInstall)' -v ./test/release

clean: ## Remove bin/ and dist/
	rm -rf bin dist
