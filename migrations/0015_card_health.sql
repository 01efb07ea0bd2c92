-- +goose Up
-- The stretches behind STALLED. They outlive the samples. Those of one job and GPU never overlap.
CREATE TABLE cache.stall (
    job_key  uuid NOT NULL,
    host_key uuid NOT NULL,
    node_id  integer NOT NULL,
    during   tstzrange NOT NULL
);
CREATE INDEX ON cache.stall (job_key);
