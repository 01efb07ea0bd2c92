-- Puts each host's runs and topologies in order. Within a boot the boot-time clock decides.
-- Boots have no clock in common, so each is placed by its latest wall reading, the best corrected.
-- The broker's clock bounds that, or a boot whose clock was ahead would outlast all that follow it.
CREATE TEMP TABLE reading ON COMMIT DROP AS
WITH marked AS (
    SELECT DISTINCT host_key FROM mark WHERE kind IN ('heartbeat', 'topology', 'agent')
), reading AS (
    SELECT host_key, boot_id, uptime_ns, run_id, seq, read_at, topology_key, lane = 'import' AS imported, NULL::timestamptz AS received_at
    FROM marked JOIN ledger.topology_reading USING (host_key) JOIN ledger.topology t USING (host_key, topology_key)
    WHERE t.agent_count = (SELECT count(*) FROM ledger.agent WHERE topology_key = t.topology_key)
    UNION ALL
    SELECT host_key, boot_id, uptime_ns, run_id, seq, read_at, NULL, false, received_at FROM marked JOIN ledger.run USING (host_key)
), placed AS (
    SELECT *, bool_and(imported) OVER (PARTITION BY host_key) AS only_imported,
        least(min(rules.wall_time(0, uptime_ns, received_at)) OVER (PARTITION BY host_key, boot_id),
            first_value(rules.wall_time(0, uptime_ns, read_at))
                OVER (PARTITION BY host_key, boot_id ORDER BY imported, uptime_ns DESC, run_id DESC, seq DESC)) AS booted_at
    FROM reading
)
SELECT host_key, run_id, topology_key, read_at,
    row_number() OVER (PARTITION BY host_key ORDER BY booted_at NULLS FIRST, boot_id, uptime_ns, run_id, seq) AS position
FROM placed
WHERE only_imported OR NOT imported; -- a trace never speaks for a host that has a collector
ANALYZE reading;

CREATE TEMP TABLE span ON COMMIT DROP AS
WITH change AS (
    SELECT *, topology_key IS DISTINCT FROM lag(topology_key) OVER host AS is_change, max(read_at) OVER host AS valid_from
    FROM reading WHERE topology_key IS NOT NULL
    WINDOW host AS (PARTITION BY host_key ORDER BY position)
)
SELECT host_key, (row_number() OVER host)::integer AS position, topology_key, valid_from, lead(valid_from) OVER host AS valid_to
FROM change WHERE is_change
WINDOW host AS (PARTITION BY host_key ORDER BY position);

DELETE FROM cache.topology_span old
WHERE host_key IN (SELECT host_key FROM reading)
  AND NOT EXISTS (SELECT FROM span WHERE span.host_key = old.host_key AND ROW(span.*) IS NOT DISTINCT FROM ROW(old.*));
INSERT INTO cache.topology_span SELECT * FROM span ON CONFLICT DO NOTHING;

INSERT INTO cache.host AS old
SELECT host_key,
    (array_agg(run_id ORDER BY position DESC) FILTER (WHERE topology_key IS NULL))[1],
    (array_agg(topology_key ORDER BY position DESC) FILTER (WHERE topology_key IS NOT NULL))[1]
FROM reading GROUP BY host_key
ON CONFLICT (host_key) DO UPDATE SET run_id = excluded.run_id, topology_key = excluded.topology_key
WHERE old IS DISTINCT FROM excluded;
