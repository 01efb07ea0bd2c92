-- Queues the next processes for the stages whose rules have changed. The stage facts passes its work on to the others.
-- Reads:  taken_cursor, past_item, ledger.process, cache.process
-- Writes: past_item, cache.mark, cache.stale_job, cache.stale_host
INSERT INTO past_item (at, key)
SELECT at, process_key
FROM taken_cursor, LATERAL (
    SELECT coalesce(read_at, '-infinity') AS at, process_key
    FROM ledger.process
    WHERE (coalesce(read_at, '-infinity'), process_key) < (before_at, before_key)
    ORDER BY at DESC, process_key DESC LIMIT current_setting('gpuledger.marks')::integer
) next
WHERE part = 'processes';

-- As arrays, the keys are looked up one by one.
INSERT INTO cache.mark (kind, host_key, process_key)
SELECT 'history', host_key, process_key
FROM ledger.process
WHERE process_key = ANY (ARRAY(
    SELECT key FROM past_item, taken_cursor WHERE part = 'processes' AND 'facts' = ANY (stages)))
ORDER BY read_at DESC NULLS LAST;

INSERT INTO cache.stale_job (job_key, since)
SELECT DISTINCT job_key, now()
FROM cache.process
WHERE job_key IS NOT NULL AND stands_for > 0 AND process_key = ANY (ARRAY(
    SELECT key FROM past_item, taken_cursor
    WHERE part = 'processes' AND 'jobs' = ANY (stages) AND NOT 'facts' = ANY (stages)))
ON CONFLICT DO NOTHING;

INSERT INTO cache.stale_host AS old (host_key, since, during, process_keys)
SELECT host_key, now(), '{}', array_agg(process_key)
FROM ledger.process
WHERE process_key = ANY (ARRAY(
    SELECT key FROM past_item, taken_cursor
    WHERE part = 'processes' AND 'hosts' = ANY (stages) AND NOT 'facts' = ANY (stages)))
GROUP BY host_key
ON CONFLICT (host_key) DO UPDATE
SET since = least(old.since, excluded.since), process_keys = old.process_keys || excluded.process_keys;
