-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE ledger.topology, ledger.process, cache.gpu, cache.job_host;

ALTER TABLE ledger.topology
    ADD COLUMN gres_autodetect text,
    ADD COLUMN gres_sharing    text;

ALTER TABLE ledger.process
    ADD COLUMN claimed_by bigint,
    ADD COLUMN role       text,
    ADD COLUMN pod_gpus   integer[];

ALTER TABLE cache.gpu ADD COLUMN smi_index integer;

-- Whether the scheduler may give the same GPUs to other jobs at the same time.
ALTER TABLE cache.job_host ADD COLUMN is_shareable boolean NOT NULL DEFAULT false;

-- The jobs of processes whose variables name a job of another uid.
CREATE TABLE cache.split_job (
    job_key    uuid PRIMARY KEY,
    job_id     text NOT NULL, -- as in cache.job
    claimed_id text NOT NULL  -- as in ledger.process
);
CREATE INDEX ON cache.split_job (job_id);
CREATE INDEX ON cache.split_job (claimed_id);
