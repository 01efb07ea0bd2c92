-- +goose Up
-- This takes a while on a large database. Readers go on meanwhile, and new messages wait in the broker.

-- A process with no pid has 0, as in ledger.process. Only grants and topologies have none.
UPDATE cache.stretch SET pid = 0 WHERE kind = 'use' AND pid IS NULL;

-- Release 0.1 stored only the words.
CREATE FUNCTION pg_temp.code(words text) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE
        WHEN words LIKE 'the device cgroup%' THEN 'cgroup'
        WHEN words LIKE 'HSA_OVERRIDE%' THEN 'gfx_override'
        WHEN words LIKE 'ROCm %' THEN 'rocm_too_old'
        WHEN words LIKE 'ROCR%' THEN 'rocr_list'
        WHEN words !~ '^[A-Z_]+="[0-9, ]* [0-9, ]*" .*not a GPU number$' THEN 'hip_list'
        WHEN words LIKE 'HIP%' THEN 'hip_spaces'
        ELSE 'cuda_spaces'
    END
$$;
UPDATE cache.visibility SET hidden_code = pg_temp.code(hidden_by), cut_code = pg_temp.code(cut_short)
WHERE hidden_by IS NOT NULL OR cut_short IS NOT NULL;
DROP FUNCTION pg_temp.code;

-- A job's groups, a group's members, an id's jobs in time, and a process's stretch.
CREATE INDEX standing_for_job ON cache.process (job_key) WHERE stands_for > 0;
CREATE INDEX ON cache.process (group_key, stands_for) WHERE group_key IS NOT NULL;
CREATE INDEX ON cache.job (job_id, coalesce(submitted_at, started_at));
CREATE INDEX ON cache.stretch (owner_key, host_key, pid);
CREATE INDEX traced_by_job ON ledger.process (job_id) WHERE scheduler = 'import' OR read_at IS NULL;

-- History, in the order in which it is derived again.
CREATE INDEX ON ledger.process (coalesce(read_at, '-infinity'), process_key);
CREATE INDEX ON ledger.accounting (submitted_at, (md5(job_id)::uuid));

-- The head of each queue.
CREATE INDEX ON cache.mark (since);
CREATE INDEX ON cache.stale_job (since);
CREATE INDEX ON cache.stale_host (since);
CREATE INDEX ON cache.stale_host (turn_at);
ALTER TABLE cache.stale_job SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
