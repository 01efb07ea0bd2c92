CREATE OR REPLACE VIEW imports AS
SELECT i.file, i.format,
    CASE WHEN done.import_id IS NULL THEN 'incomplete'
        WHEN done.repeats IS NOT NULL THEN 'repeat'
        ELSE 'complete' END AS state,
    i.launches, i.jobs AS accounting_rows, traced.job_ids, i.cluster, traced.hosts,
    CASE WHEN i.launches = 0 THEN NULL
        WHEN i.booted_at IS NOT NULL THEN 'given boot'
        WHEN traced.is_dated IS NOT TRUE THEN 'unknown'
        WHEN i.boot_clock THEN 'recorded boot'
        ELSE 'trace' END AS wall_time,
    i.messages,
    (SELECT coalesce(sum(upper(stretch) - lower(stretch)), 0)::bigint
     FROM ledger.delivery, unnest(landed) stretch WHERE run_id = i.import_id AND lane = 'import') AS landed_messages,
    i.received_at, done.completed_at, i.import_id, done.repeats
FROM ledger.import i
LEFT JOIN ledger.import_completion done USING (import_id)
CROSS JOIN LATERAL (
    SELECT array_agg(DISTINCT job_id) AS job_ids, array_agg(DISTINCT host) AS hosts,
        bool_and(c.started_at IS NOT NULL) AS is_dated
    FROM ledger.process p JOIN ledger.host USING (host_key) LEFT JOIN cache.process c USING (process_key)
    WHERE p.run_id = i.import_id AND p.boot_id = p.run_id
) traced;

CALL rules.describe('imports', 'Each imported file. A trace appears in the other views only once it is complete.', $$
    file: Its path where it was first imported.
    format: What it was recognised as.
    state: complete; incomplete while messages are on their way, or if the import was interrupted; or repeat, if \
        another file gave the same launches.
    launches: The kernel launches in it.
    accounting_rows: The runs of jobs in it, if it is sacct's output.
    job_ids: The jobs that a trace was filed under.
    hosts: The hosts that a trace was filed under.
    wall_time: Where a trace's wall time comes from: the trace, a given boot, a recorded boot (inferred), or unknown.
    messages: How many messages it was cut into; NULL until the last was sent.
    landed_messages: How many of them are stored.
    received_at: When the broker got its manifest.
    completed_at: When its last message was found stored.
    import_id: A hash of its content and of what it was filed under.
    repeats: The import_id of the file whose launches count instead.
$$);
