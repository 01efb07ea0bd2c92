-- +goose Up
-- This is a file of its own, so that no reader waits for it.
CREATE INDEX ON cache.job_kernels (day) WHERE NOT is_folded;
