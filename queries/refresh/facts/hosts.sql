-- Puts each marked host's runs and topologies in order, and notes the latest of each.
-- Reads:  mark, host_event, new_span, ledger.topology_reading, ledger.topology, ledger.agent, ledger.run,
--         cache.topology_span
-- Writes: host_event, new_span, fresh_span, cache.topology_span, cache.host

-- Within a boot the boot-time clock decides. Boots have no clock in common, so each is placed by its latest wall
-- reading, which is the best corrected. The broker's clock bounds that, or a boot whose clock was ahead would
-- outlast all that follow it.
INSERT INTO host_event (host_key, position, run_id, topology_key, read_at)
WITH marked AS (
    SELECT DISTINCT host_key FROM mark WHERE kind IN ('heartbeat', 'topology', 'agent')
), event AS (
    SELECT host_key, boot_id, uptime_ns, run_id, seq, read_at, topology_key,
        lane = 'import' AS is_imported, NULL::timestamptz AS received_at
    FROM marked
    JOIN ledger.topology_reading USING (host_key)
    JOIN ledger.topology t USING (host_key, topology_key)
    WHERE t.agent_count = (SELECT count(*) FROM ledger.agent WHERE topology_key = t.topology_key)
    UNION ALL
    SELECT host_key, boot_id, uptime_ns, run_id, seq, read_at, NULL, false, received_at
    FROM marked JOIN ledger.run USING (host_key)
), dated AS (
    SELECT *, bool_and(is_imported) OVER (PARTITION BY host_key) AS has_no_collector,
        max(received_at) OVER boot AS last_received_at,
        max(uptime_ns) FILTER (WHERE received_at IS NOT NULL) OVER boot AS last_heard_ns,
        least(min(rules.wall_time(0, uptime_ns, received_at)) OVER boot,
            first_value(rules.wall_time(0, uptime_ns, read_at)) OVER latest_first) AS booted_at
    FROM event
    WINDOW boot AS (PARTITION BY host_key, boot_id),
        latest_first AS (boot ORDER BY is_imported, uptime_ns DESC, run_id DESC, seq DESC)
)
SELECT host_key,
    row_number() OVER (PARTITION BY host_key ORDER BY
        -- What was read before the boot id could be belongs before the rest of that boot.
        booted_at - CASE WHEN boot_id = '00000000-0000-0000-0000-000000000000' THEN interval '1 minute' ELSE '0' END
            NULLS FIRST,
        boot_id, uptime_ns, run_id, seq),
    run_id, topology_key,
    -- A reading cannot be later than all that the broker has had of its boot.
    CASE WHEN read_at > last_received_at + rules.clock_slack() AND uptime_ns <= last_heard_ns
        THEN rules.wall_time(uptime_ns, 0, booted_at) ELSE read_at END
FROM dated
WHERE has_no_collector OR NOT is_imported; -- A trace never speaks for a host that has a collector.

-- A span lasts until another topology is announced.
INSERT INTO new_span (host_key, position, topology_key, valid_from, valid_to)
SELECT host_key, row_number() OVER in_order, topology_key, valid_from, lead(valid_from) OVER in_order
FROM (
    SELECT host_key, position, topology_key, max(read_at) OVER in_order AS valid_from,
        topology_key IS DISTINCT FROM lag(topology_key) OVER in_order AS is_change
    FROM host_event
    WHERE topology_key IS NOT NULL
    WINDOW in_order AS (PARTITION BY host_key ORDER BY position)
) announced
WHERE is_change
WINDOW in_order AS (PARTITION BY host_key ORDER BY position);

INSERT INTO fresh_span (host_key, bears_since)
SELECT host_key,
    CASE WHEN bool_and(is_stored IS NULL) THEN '-infinity' ELSE min(valid_from) FILTER (WHERE is_stored IS NULL) END
FROM new_span new, LATERAL (
    SELECT (
        SELECT true FROM cache.topology_span
        WHERE (host_key, topology_key, valid_from) = (new.host_key, new.topology_key, new.valid_from) LIMIT 1
    ) AS is_stored
) old
WHERE valid_from IS NOT NULL
GROUP BY host_key HAVING bool_or(is_stored IS NULL);

DELETE FROM cache.topology_span old
WHERE host_key IN (SELECT host_key FROM host_event)
  AND NOT EXISTS (
    SELECT FROM new_span new
    WHERE (new.host_key, new.position, new.topology_key) = (old.host_key, old.position, old.topology_key)
      AND (new.valid_from, new.valid_to) IS NOT DISTINCT FROM (old.valid_from, old.valid_to));

INSERT INTO cache.topology_span (host_key, position, topology_key, valid_from, valid_to)
SELECT host_key, position, topology_key, valid_from, valid_to FROM new_span
ON CONFLICT DO NOTHING;

INSERT INTO cache.host AS old (host_key, run_id, topology_key)
SELECT host_key,
    (array_agg(run_id ORDER BY position DESC) FILTER (WHERE topology_key IS NULL))[1],
    (array_agg(topology_key ORDER BY position DESC) FILTER (WHERE topology_key IS NOT NULL))[1]
FROM host_event
GROUP BY host_key
ON CONFLICT (host_key) DO UPDATE SET run_id = excluded.run_id, topology_key = excluded.topology_key
WHERE old IS DISTINCT FROM excluded;
