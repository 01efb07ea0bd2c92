export CGO_ENABLED = 0
export GOFLAGS = -trimpath

.PHONY: build demo test bench lint postgres

build:
	go build -ldflags='-s -w' -o bin/gpuledger ./cmd/gpuledger

# Starts the simulated fleet, prints a post-mortem and stops.
demo: build postgres
	@scripts/demo

test: postgres
	go test ./...

# One package at a time, so that no benchmark competes with another.
bench: postgres
	go test -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./...

lint:
	go vet ./...
	golangci-lint run

postgres:
	@scripts/install-postgres
