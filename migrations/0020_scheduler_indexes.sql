-- +goose Up
-- This is a file of its own, so that no reader waits for it.

-- The jobs that a watcher's run lists, and the hosts that a scheduler's name for a node may stand for.
CREATE INDEX listed_jobs ON ledger.accounting (run_id) WHERE is_watched AND progress < 3;
CREATE INDEX ON ledger.host (cluster, lower(split_part(host, '.', 1)));
