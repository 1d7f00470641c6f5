VERSION   ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
TESTFLAGS ?=
FUZZTIME  ?= 30s
BACKENDS  ?= memory sqlite badger mongo
MESSAGES  ?= 2000 20000
BENCH     ?= .

# Tools are pinned here, so that they stay out of the module's requirements.
LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
VULN := go run golang.org/x/vuln/cmd/govulncheck@v1.11.0

.PHONY: help test test-containers mutants large soak lint vuln fuzz bench bench-wide docs dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

test: ## Run the tests, then list what this machine could not test (TESTFLAGS=-race)
	@export AGENTSTORE_UNTESTED="$$(mktemp)"; \
	go test -timeout 30m $(TESTFLAGS) ./...; status=$$?; \
	sort -u "$$AGENTSTORE_UNTESTED"; rm "$$AGENTSTORE_UNTESTED"; exit $$status

test-containers: ## Run the suite in an empty image, and fill a small disk there (needs Docker)
	go test -count=1 -timeout 30m -tags containers -run Container ./internal/integration

mutants: ## Run the suite against each mutant on 5 seeds, and print the check that detected it
	cd conformance/internal/mutants && go test -timeout 60m -seeds 5

large: ## Fork, truncate, sweep and record at full size on BACKENDS
	go run ./cmd/agentstore conform $(BACKENDS) --large --run retention/any-size

soak: ## Check 1,000,000 calls, 2,000 histories and 500 kills on each of BACKENDS, and 10 failovers
	go run ./cmd/agentstore conform $(BACKENDS) --run '^model/' --checks 950
	go run ./cmd/agentstore conform $(BACKENDS) --run '^history/' --histories 2000
	go run ./cmd/agentstore conform $(BACKENDS) --run '^crash/' --kills 500
	$(if $(filter mongo,$(BACKENDS)),CI=true AGENTSTORE_FAILOVERS=10 go test -count=1 -timeout 60m -v -run Failover ./backends/mongo)

lint: ## Run go vet and golangci-lint
	go vet -tags containers ./...
	$(LINT) run --build-tags containers ./...

vuln: ## Look for known vulnerabilities in what the code calls
	$(VULN) ./...

fuzz: ## Run each fuzz target for FUZZTIME
	@set -e; grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")"; \
	done

bench: ## Time the main workloads on BACKENDS, beside a plain baseline
	go run ./cmd/agentstore bench --runs 5 $(BACKENDS)

bench-wide: ## Time every operation on BACKENDS, at each size of store (MESSAGES='100000 1000000')
	go test ./internal/bench/wide -run '^$$' -bench '$(BENCH)' -benchtime 100ms -timeout 0 \
		-backends '$(BACKENDS)' -messages '$(MESSAGES)'

docs: ## Regenerate the call types of scripts, and the generated parts of docs/
	go generate ./...
	go test ./internal/docs ./backends/core -run Page -update

dist: ## Build the command for each of PLATFORMS into dist/
	@set -e; for platform in $(PLATFORMS); do \
		export CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		file=dist/agentstore-$$GOOS-$$GOARCH$$(go env GOEXE); echo "$$file"; \
		go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o "$$file" ./cmd/agentstore; \
	done
