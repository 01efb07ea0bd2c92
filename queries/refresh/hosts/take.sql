-- Takes the hosts that have waited longest.
-- Reads:  cache.stale_host
-- Writes: cache.stale_host, taken_host
WITH taken AS (
    DELETE FROM cache.stale_host
    -- As an array, the keys are looked up one by one. A join could scan the whole queue.
    WHERE host_key = ANY (ARRAY(
        SELECT host_key FROM cache.stale_host
        ORDER BY turn_at LIMIT current_setting('gpuledger.batch')::integer
        FOR UPDATE SKIP LOCKED))
    RETURNING host_key, since, during, process_keys, jobs
)
INSERT INTO taken_host (host_key, since, during, process_keys, jobs)
SELECT host_key, since, during, process_keys, jobs FROM taken;
