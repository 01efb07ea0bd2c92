-- +goose Up
-- This is a file of its own, so that no reader waits for it.

-- The kernel's log names a process by its pid alone.
CREATE INDEX ON ledger.process (host_key, pid);
