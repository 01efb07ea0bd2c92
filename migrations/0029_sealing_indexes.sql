-- +goose Up
-- This is a file of its own, so that no reader waits for it.
CREATE INDEX ON cache.job (last_seen_at, job_key) WHERE NOT is_open AND process_count > 0 AND NOT processes_dropped;
CREATE INDEX ON cache.job (job_id, generation) WHERE is_sealed;
