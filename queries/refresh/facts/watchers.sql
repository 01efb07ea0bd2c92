-- Notes which runs of the watchers are believed. Nothing announces that one has stopped, so each turn looks.
-- Reads:  mark, changed_watch, rules.watch, cache.watch, cache.booking, ledger.accounting
-- Writes: changed_watch, cache.watch, cache.mark, cache.stale_job
INSERT INTO changed_watch (run_id, cluster, is_live, was_live, counted_until)
SELECT run_id, cluster, w.is_live, coalesce(was.is_live, true), quarter
FROM rules.watch w
LEFT JOIN cache.watch was USING (run_id, cluster)
CROSS JOIN date_bin('15 minutes', polled_at, 'epoch') quarter
-- As an array, the runs are looked up one by one.
WHERE w.run_id = ANY (ARRAY(
        SELECT run_id FROM mark WHERE kind = 'poll' UNION SELECT run_id FROM cache.watch WHERE is_live))
  AND (w.is_live, quarter) IS DISTINCT FROM (was.is_live, was.counted_until);

INSERT INTO cache.watch (run_id, cluster, is_live, counted_until)
SELECT run_id, cluster, is_live, counted_until FROM changed_watch
ON CONFLICT (run_id, cluster) DO UPDATE SET is_live = excluded.is_live, counted_until = excluded.counted_until;

-- The jobs that a run lists hold their GPUs while it is believed, and otherwise until its last poll.
INSERT INTO cache.mark (since, kind, host_key, job_id)
SELECT (SELECT min(since) FROM mark), 'accounting', md5('')::uuid, job_id
FROM changed_watch w, LATERAL (
    SELECT job_id FROM ledger.accounting
    WHERE run_id = w.run_id AND is_watched AND progress < 3 AND last_listed_at IS NULL
    OFFSET 0 -- so that each run is looked up in the index
) listed
WHERE NOT (is_live AND was_live);

-- Their hours grow with no record to say so.
INSERT INTO cache.stale_job (job_key, since)
SELECT job_key, (SELECT min(since) FROM mark)
FROM changed_watch w, LATERAL (
    SELECT job_key FROM cache.booking WHERE run_id = w.run_id AND NOT is_waiting
    OFFSET 0 -- so that each run is looked up in the index
) running
WHERE is_live AND was_live
ON CONFLICT DO NOTHING;
