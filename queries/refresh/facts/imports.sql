-- Completes each import whose last message has landed, in whatever order they came.
-- Only then are its processes derived, and with them its launches appear.
-- Reads:  mark, completed_import, ledger.import, ledger.import_completion, ledger.process, ledger.run, cache.process
-- Writes: completed_import, ledger.import_completion, mark
INSERT INTO completed_import (import_id)
SELECT import_id
FROM ledger.import i
WHERE import_id IN (SELECT run_id FROM mark WHERE kind IN ('manifest', 'delivery'))
  AND NOT EXISTS (SELECT FROM ledger.import_completion WHERE import_id = i.import_id)
  AND messages IS NOT NULL
  AND rules.landed(import_id) @> int8range(1, messages + 1);

-- An import repeats the first one that has the same launches.
INSERT INTO ledger.import_completion (import_id, completed_at, repeats)
SELECT import_id, now(), (
    SELECT first.import_id
    FROM ledger.import first LEFT JOIN ledger.import_completion done USING (import_id)
    WHERE first.timings_hash = new.timings_hash
      AND (first.format <> new.format OR first.rows_hash = new.rows_hash)
      AND (done.import_id IS NOT NULL AND done.repeats IS NULL
        OR first.import_id IN (SELECT import_id FROM completed_import)
            AND (first.received_at, first.import_id) < (new.received_at, new.import_id))
    ORDER BY done.completed_at, first.received_at LIMIT 1)
FROM completed_import JOIN ledger.import new USING (import_id);

-- Marks the processes of those imports. A second manifest marks them too, as it can bring the time of the boot.
INSERT INTO mark (since, kind, host_key, process_key)
SELECT (SELECT min(since) FROM mark), 'process', host_key, process_key
FROM ledger.process
WHERE boot_id = run_id
  -- As an array, the imports are looked up in the index of traced processes.
  AND run_id = ANY (ARRAY(
    SELECT import_id FROM completed_import UNION SELECT run_id FROM mark WHERE kind = 'manifest'));

-- A collector that has just started also tells when its host booted, which can date the host's traces.
INSERT INTO mark (since, kind, host_key, process_key)
SELECT (SELECT min(since) FROM mark), 'process', p.host_key, process_key
FROM (
    SELECT DISTINCT host_key FROM mark JOIN ledger.run USING (host_key, run_id)
    WHERE kind = 'heartbeat' AND uptime_ns - since_ns < 300e9
) started
JOIN ledger.process p ON p.host_key = started.host_key AND p.boot_id = p.run_id AND p.read_at IS NULL
JOIN cache.process c USING (process_key)
WHERE c.started_at IS NULL AND rules.traced_until(p) IS NOT NULL;
