-- Queues hosts for the rollups, with the processes and jobs that have changed there. Only samples name a time:
-- for all else, that stage works out itself which hours differ.
-- Reads:  mark, changed_process, changed_share, job_member, moved_process, rebuilt_job, new_share, dropped_share,
--         ledger.process
-- Writes: cache.stale_host
INSERT INTO cache.stale_host AS old (host_key, since, during, process_keys, jobs)
SELECT host_key, (SELECT min(since) FROM mark), coalesce(range_agg(during), '{}'),
    array_remove(array_agg(DISTINCT process_key), NULL), array_remove(array_agg(DISTINCT job_key), NULL)
FROM (
    SELECT host_key, during, NULL::uuid AS process_key, NULL::uuid AS job_key
    FROM mark WHERE kind IN ('heartbeat', 'failure', 'topology', 'agent', 'samples')
    UNION ALL
    SELECT host_key, NULL, process_key, NULL FROM changed_process
    UNION ALL
    -- Any one process brings its job's grant along.
    SELECT host_key, NULL, (array_agg(process_key))[1], NULL
    FROM changed_share JOIN job_member USING (job_key, host_key) GROUP BY job_key, host_key
    UNION ALL
    -- All of a job counts as changed when a process moves into or out of it,
    SELECT (SELECT host_key FROM ledger.process WHERE process_key = moved.process_key), NULL, NULL,
        unnest(ARRAY[was_job_key, job_key])
    FROM moved_process moved WHERE was_job_key IS NOT NULL
    UNION ALL
    -- when only the scheduler puts it on the host, or no longer does,
    SELECT host_key, NULL, NULL, job_key
    FROM changed_share JOIN new_share USING (job_key, host_key) WHERE NOT is_seen AND topology_key IS NOT NULL
    UNION ALL
    SELECT host_key, NULL, NULL, job_key FROM dropped_share
    UNION ALL
    -- and when its hours go to another account or user.
    SELECT host_key, NULL, NULL, job_key
    FROM rebuilt_job JOIN new_share USING (job_key) WHERE payer IS DISTINCT FROM was_payer AND topology_key IS NOT NULL
) news
GROUP BY host_key
ON CONFLICT (host_key) DO UPDATE
SET since = least(old.since, excluded.since),
    during = old.during + excluded.during,
    process_keys = ARRAY(SELECT DISTINCT unnest(old.process_keys || excluded.process_keys)),
    jobs = ARRAY(SELECT DISTINCT unnest(old.jobs || excluded.jobs))
WHERE excluded.since < old.since OR NOT old.during @> excluded.during
   OR excluded.process_keys <> '{}' OR excluded.jobs <> '{}';
