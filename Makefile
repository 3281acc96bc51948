# Where the packages are pushed, and at what version.
REGISTRY ?= registry.example.com/nodepool
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)
ARCHS ?= amd64 arm64
CLI_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
HISTORIES ?= 10000

# One set of flags for every target, so that all share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(GOFLAGS) -buildvcs=false -trimpath)
export AWS_EC2_METADATA_DISABLED := true
# HISTORIES is for the soak alone: the default must not reach make test.
unexport HISTORIES

LDFLAGS = -s -w -X github.com/crossplane-contrib/nodepool/internal/version.version=$(VERSION)
XPKG = go run ./hack/xpkg --registry $(REGISTRY) --version $(VERSION) $(addprefix --arch ,$(ARCHS))

PLANE_TOOLS := kube-apiserver kube-controller-manager kubectl etcd crossplane-core crossplane-module crossplane
WORKLOAD_TOOLS := kube-scheduler kwok aws-iam-authenticator
TEST_TOOLS := kubelet nodeadm ignition aws shellcheck pwsh moto_server cfn-lint promtool argocd kustomize tofu redis-server cloud-init-root boot-root
GENERATE_TOOLS := controller-gen crd-ref-docs
# The commit that test/e2e upgrades from.
RELEASED := ecb3d40

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help tools test-tools plane-tools generate check-generated lint build xpkg push archive release \
	test test-unit test-system demo bench soak mutants race

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' Makefile

demo: plane-tools ## Run the main job on a local control plane; KEEP=1 leaves it running
	@hack/tools.sh $(WORKLOAD_TOOLS)
	go build -o bin/demo ./test/demo
	exec bin/demo $(if $(filter-out 0,$(KEEP)),--keep)

test: test-unit test-system ## Run every test that CI runs

test-unit: test-tools ## Run the tests outside test/
	go test -vet=off -timeout 20m $$(go list ./... | grep -v '/nodepool/test/')

test-system: test-tools ## Run the tests in test/: simulator, control plane, real boots
	bash hack/test-system.sh

bench: plane-tools ## Run the benchmarks beside their peers, and write bin/bench.json
	@hack/tools.sh $(WORKLOAD_TOOLS) function-go-templating
	go build -o bin/bench ./test/bench
	exec bin/bench

soak: ## Run HISTORIES random histories against the AWS simulator
	HISTORIES=$(HISTORIES) bash hack/soak.sh

race: plane-tools ## Run the provider under the race detector, through rapid edits; needs a C compiler
	CGO_ENABLED=1 go build -race -o bin/provider-race ./cmd/provider
	go test -vet=off -timeout 20m -count 1 -v ./test/e2e -run '^TestRace$$' -race-provider '$(CURDIR)/bin/provider-race'

mutants: ## Take each safety check out in turn, and show that the simulation then fails
	go run ./hack/mutants $(MUTANTS)

lint: ## Compile, vet and lint all code
	@hack/tools.sh golangci-lint
	go build ./...
	go vet ./...
	bin/tools/golangci-lint run

generate: ## Write deep copies, CRDs, XRDs and docs/api.md from the types in apis/
	@hack/tools.sh $(GENERATE_TOOLS)
	hack/generate.sh

check-generated: ## Fail if a generated file is stale or go.mod is untidy
	@hack/tools.sh $(GENERATE_TOOLS)
	hack/generate.sh --check
	go mod tidy -diff

build: ## Build the command line, the function and the provider in bin/
	go build -ldflags '$(LDFLAGS)' -o bin/nodepool ./cmd/nodepool
	go build -ldflags '$(LDFLAGS)' -o bin/function-nodepool ./fn
	go build -ldflags '$(LDFLAGS)' -o bin/provider-nodepool ./cmd/provider

xpkg: ## Build the three packages in bin/xpkg, without Docker
	@hack/tools.sh crossplane
	$(XPKG)

push: ## Push the three packages to REGISTRY at VERSION, and write bin/dist/install.yaml
	$(if $(filter registry.example.com/%,$(REGISTRY)),$(error Say where to push: make $(MAKECMDGOALS) REGISTRY=HOST/PATH VERSION=v1.2.3))
	@hack/tools.sh crossplane
	$(XPKG) --push

archive: ## Build this machine's archive of the command line in bin/dist
	hack/archive.sh $(VERSION) '$(LDFLAGS)' $$(go env GOHOSTOS)/$$(go env GOHOSTARCH)

release: push ## Push the packages; write the install file and every platform's archive to bin/dist
	hack/archive.sh $(VERSION) '$(LDFLAGS)' $(CLI_PLATFORMS)

tools: test-tools ## Fetch or build every tool, and link it into bin/tools
	@hack/tools.sh $(GENERATE_TOOLS) golangci-lint function-go-templating

# The control plane builds the packages where there is no network, so the
# modules must be there first.
plane-tools:
	@hack/tools.sh $(PLANE_TOOLS)
	@go mod download

test-tools:
	@hack/tools.sh --optional $(PLANE_TOOLS) $(WORKLOAD_TOOLS) $(TEST_TOOLS)
	@go mod download
	@# The upgrade test builds the release too. Without its commit, that test says so.
	@if git show $(RELEASED):go.mod >bin/released.mod 2>/dev/null; then \
		git show $(RELEASED):go.sum >bin/released.sum && go mod download -modfile bin/released.mod; fi
