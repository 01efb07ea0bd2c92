-- +goose Up
LOCK TABLE cache.job_finding, cache.refresh_failure;

-- Both are NULL until the refresh has judged the job again.
ALTER TABLE cache.job_finding
    ADD COLUMN follows  text, -- the code of the job's finding that this one comes from
    ADD COLUMN priority integer;

-- The state in which each job was last judged. A job that the refresh has not reached, or has skipped, has no row.
CREATE TABLE cache.judgement (
    job_key         uuid PRIMARY KEY,
    had_ended       boolean NOT NULL,
    scheduler_state text,
    only_traced     boolean NOT NULL, -- all its processes come from traces
    chain_unknown   boolean NOT NULL  -- on some host, neither its grant nor its devices are known
);

-- The job ids of which the refresh has skipped a record. They go with their failure, when the rules change.
CREATE TABLE cache.skipped_id (
    job_id text,
    script text REFERENCES cache.refresh_failure ON DELETE CASCADE,
    PRIMARY KEY (job_id, script)
);
