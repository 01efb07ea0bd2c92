-- Each row is a gauge's name, its labels, and its value.
WITH host AS MATERIALIZED ( -- so that the view is read once for all the gauges
    -- A host that was taken out of service must not raise an alert for ever.
    SELECT CASE WHEN last_heartbeat_at + lag > now() - interval '7 days' THEN state END AS state,
        dropped_facts, dropped_detail, failing_sources
    FROM hosts
)
SELECT 'hosts', ARRAY[wanted], (SELECT count(*) FROM host WHERE state = wanted)::float8
FROM unnest('{reporting,silent,unknown}'::text[]) wanted
UNION ALL
SELECT 'hosts', '{failing}', count(*) FROM host WHERE state = 'reporting' AND failing_sources <> '{}'
UNION ALL
SELECT 'dropped_messages', '{facts}', coalesce(sum(dropped_facts), 0) FROM host
UNION ALL
SELECT 'dropped_messages', '{detail}', coalesce(sum(dropped_detail), 0) FROM host
UNION ALL
SELECT 'quarantined_messages', NULL, count(*) FROM quarantine
UNION ALL
SELECT 'refresh_lag_seconds', NULL, coalesce(extract(epoch FROM now() - oldest_queued_at), 0) FROM refresh_backlog
