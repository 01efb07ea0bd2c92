-- +goose Up
-- This is a file of its own, so that no reader waits for it.
-- With these, a question reads its period and not all of history.

-- The views' column ended_at, and the order of the list of jobs.
CREATE INDEX job_ended_at ON cache.job ((CASE WHEN NOT is_open THEN last_seen_at END));
CREATE INDEX job_listed_at ON cache.job (coalesce(submitted_at, started_at, 'epoch'));

CREATE INDEX ON cache.job_usage (last_hour);
CREATE INDEX ON cache.booking (started_at);

-- A list of targets may be too long for an index, so this has its hash.
CREATE INDEX job_program_build ON cache.job_program ((hash_array_extended(targets, is_kpack::integer)));

ANALYZE cache.job, cache.job_program;
