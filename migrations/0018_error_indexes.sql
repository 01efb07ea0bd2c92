-- +goose Up
-- This is a file of its own, so that no reader waits for it.

-- The reading before a given one, a host's errors in time, and the few of those that could not be corrected.
CREATE INDEX ON ledger.error_counts (host_key, boot_id, domain, location_id, uptime_ns, run_id, seq);
CREATE INDEX any_errors ON ledger.error_counts (host_key, read_at)
WHERE correctable > 0 OR uncorrectable > 0 OR deferred > 0;
CREATE INDEX grave_errors ON ledger.error_counts (host_key, read_at) WHERE uncorrectable > 0 OR deferred > 0;
