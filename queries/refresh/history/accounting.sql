-- Marks the next records of the scheduler's accounting. They belong to no host.
-- Reads:  taken_cursor, ledger.accounting
-- Writes: past_item, cache.mark
WITH next AS (
    SELECT submitted_at, key, job_id
    FROM taken_cursor, LATERAL (
        SELECT submitted_at, md5(job_id)::uuid AS key, job_id
        FROM ledger.accounting
        WHERE (submitted_at, md5(job_id)::uuid) < (before_at, before_key)
        ORDER BY submitted_at DESC, key DESC LIMIT current_setting('gpuledger.marks')::integer
    ) records
    WHERE part = 'accounting'
), passed AS (
    INSERT INTO past_item (at, key) SELECT submitted_at, key FROM next
)
INSERT INTO cache.mark (kind, host_key, job_id) SELECT 'accounting', md5('')::uuid, job_id FROM next;
