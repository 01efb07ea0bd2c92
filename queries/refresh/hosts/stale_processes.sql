-- Lists the processes and the grants whose stretches may have changed.
-- Reads:  taken_host, host_coverage, stale_share, stale_process, rules.process, cache.process, ledger.process,
--         ledger.run
-- Writes: stale_share, stale_process
INSERT INTO stale_share (job_key, host_key, is_whole)
SELECT DISTINCT unnest(jobs), host_key, true FROM taken_host;

INSERT INTO stale_process (
    process_key, host_key, job_key, topology_key, from_trace, opened_kfd, used, pid, start_ticks, started_at,
    holds_until)
SELECT process_key, host_key, job_key, topology_key, from_trace, opened_kfd, used, coalesce(pid, 0), start_ticks,
    started_at, holds_until
FROM rules.process
-- As arrays, the keys reach each table inside the view, and are looked up one by one.
WHERE job_key IS NOT NULL AND process_key = ANY (ARRAY(
    SELECT unnest(process_keys) FROM taken_host
    UNION
    SELECT process_key
    FROM (SELECT job_key, array_agg(host_key) AS hosts FROM stale_share GROUP BY job_key) whole, LATERAL (
        SELECT process_key FROM cache.process JOIN ledger.process USING (process_key)
        WHERE job_key = whole.job_key AND host_key = ANY (whole.hosts)
        OFFSET 0 -- so that a wide job is read once for all its hosts
    ) of_job
    UNION
    -- A process that was not seen to end lasts as long as its run.
    SELECT process_key
    FROM host_coverage JOIN ledger.run run USING (host_key), LATERAL (
        SELECT process_key FROM ledger.process WHERE run_id = run.run_id AND ended_ns IS NULL
          AND host_key = run.host_key
        OFFSET 0 -- so that each run is looked up in the index of unended processes
    ) unended
    WHERE runs_changed));

INSERT INTO stale_share (job_key, host_key, is_whole)
SELECT DISTINCT job_key, host_key, false FROM stale_process
ON CONFLICT DO NOTHING;
