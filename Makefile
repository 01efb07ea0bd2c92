export CGO_ENABLED = 0
export GOFLAGS = -trimpath

.PHONY: build dist manifests demo test test-servers promises race soak fixtures bench lint postgres reference

build:
	go build -ldflags='-s -w' -o bin/ ./cmd/...

# A tarball, a deb and an rpm for amd64 and arm64, under dist/.
dist:
	scripts/dist

# Writes the plain manifests from the Helm chart.
manifests:
	for name in collector watcher; do scripts/manifest $$name > deploy/kubernetes/$$name.yaml || exit; done

# Starts the simulated fleet, prints a post-mortem and stops.
demo: build postgres
	@scripts/demo

# The packages whose tests run real schedulers, runtimes or a browser, break servers, or load the whole demo.
SLOW = internal/test/endtoend internal/test/faulttest collector ingest probe dashboards internal/refresh \
	internal/demo/simulate $(addprefix internal/read/,ask plan viewer web)

# More packages than cores at a time, since many tests wait for other processes. `make lint` runs vet.
# The longest starts first.
test: postgres
	@go test -count 1 -p 4 -vet off -timeout 20m ./queries \
		$(filter-out $(addprefix %/gpuledger/,queries $(SLOW) internal/test/releasetest),$(shell go list ./...))

test-servers: postgres
	go test -count 1 -p 3 -vet off -timeout 45m $(addprefix ./,$(SLOW))

# Builds each release from git's history, once, and checks that what it offered and stored still works.
promises: postgres
	go test -count 1 -vet off -timeout 30m ./internal/test/releasetest

# The packages whose goroutines share state. The race detector needs a C compiler.
CONCURRENT = collector collector/internal/codeobject collector/internal/gate ingest internal/refresh internal/bus \
	internal/importer internal/read/web internal/scheduler

race: postgres
	CGO_ENABLED=1 go test -race -count 1 -p 2 -vet off -timeout 30m $(addprefix ./,$(wildcard $(CONCURRENT)))

# Breaks a real pipeline 200 times, and compares what went in with what SQL returns.
soak: postgres
	go test ./internal/test/faulttest -run TestFaults -v -count 1 -timeout 2h \
		-faults $(or $(FAULTS),200) -seed $(or $(SEED),$(shell date +%s))

# Stores a database, a spool and messages, which every later release must open.
fixtures: postgres
	go test ./internal/test/upgradetest -count 1 -run TestWrite \
		-write $(or $(NAME),$(error name the release, as in NAME=0.1))

# One package at a time, so that no benchmark competes with another.
bench: postgres
	go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./...

lint:
	go vet ./...
	golangci-lint run

postgres:
	@scripts/install-postgres

# Writes docs/sql.md from the database's comments.
reference: postgres
	go test ./queries -run TestSQLReferenceIsCurrent -update
