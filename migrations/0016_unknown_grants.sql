-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE cache.stretch, cache.hour, cache.capacity_hour, cache.usage_day, cache.job_usage;

-- A stretch of the new kind unknown says that its owner may have held any GPU of the host, so it names no topology.
-- Its owner is the host itself while the collector could not ask the scheduler.
ALTER TABLE cache.stretch ALTER COLUMN topology_key DROP NOT NULL;

-- The part of no_data that comes from such stretches, while a collector was watching.
ALTER TABLE cache.hour ADD COLUMN unknown_grant bigint NOT NULL DEFAULT 0;
ALTER TABLE cache.capacity_hour ADD COLUMN unknown_grant bigint NOT NULL DEFAULT 0;
ALTER TABLE cache.usage_day ADD COLUMN unknown_grant bigint NOT NULL DEFAULT 0;
ALTER TABLE cache.job_usage ADD COLUMN unknown_grant bigint NOT NULL DEFAULT 0;
