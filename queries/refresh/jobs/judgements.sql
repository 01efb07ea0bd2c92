-- Notes that these jobs have been judged, and what their processes could tell. The view job_verdicts reads it.
-- Reads:  job, job_host, process, ledger.process
-- Writes: cache.judgement
INSERT INTO cache.judgement (job_key, had_ended, scheduler_state, only_traced, chain_unknown)
SELECT job_key, state = 'ended', scheduler_state,
    -- These are subqueries of one row, so that each is looked up by its key.
    (
        SELECT true FROM process p
        WHERE p.job_key = job.job_key
          AND (SELECT boot_id <> run_id FROM ledger.process WHERE process_key = p.process_key)
        LIMIT 1
    ) IS NULL,
    (
        SELECT true FROM job_host h
        -- A host that has no collector is a gap of its own.
        WHERE h.job_key = job.job_key AND (is_seen OR h.topology_key IS NOT NULL)
          AND (h.granted IS NULL OR h.topology_key IS NULL) AND (
            SELECT true FROM process p
            WHERE (p.job_key, p.host_key) = (h.job_key, h.host_key) AND hip_nodes IS NOT NULL
            LIMIT 1
        ) IS NULL
        LIMIT 1
    ) IS NOT NULL
FROM job;
