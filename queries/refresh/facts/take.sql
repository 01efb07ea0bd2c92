-- Takes the oldest marks.
-- Reads:  cache.mark
-- Writes: cache.mark, mark
WITH taken AS (
    DELETE FROM cache.mark
    -- As an array, the ids are looked up one by one. A join could scan the whole queue.
    WHERE id = ANY (ARRAY(
        SELECT id FROM cache.mark
        ORDER BY id LIMIT current_setting('gpuledger.marks')::integer
        FOR UPDATE SKIP LOCKED))
    RETURNING since, kind, host_key, run_id, process_key, topology_key, job_id, during, read_at
)
INSERT INTO mark (since, kind, host_key, run_id, process_key, topology_key, job_id, during, read_at)
SELECT since, kind, host_key, run_id, process_key, topology_key, job_id, during, read_at FROM taken;
