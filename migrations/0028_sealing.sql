-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE cache.job;

-- A sealed job is never built or judged again, so that its processes can be dropped.
ALTER TABLE cache.job
    ADD COLUMN is_sealed         boolean NOT NULL DEFAULT false,
    ADD COLUMN processes_dropped boolean NOT NULL DEFAULT false;
