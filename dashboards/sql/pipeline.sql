-- # Hosts
-- A host is silent after three minutes with no fresh heartbeat, and unknown if the pipeline could not have heard it.
SELECT count(*) FILTER (WHERE state = 'reporting') AS "Reporting",
    count(*) FILTER (WHERE state = 'silent') AS "Silent",
    count(*) FILTER (WHERE state = 'unknown') AS "Unknown",
    count(*) FILTER (WHERE failing_sources <> '{}') AS "With a failing source"
FROM hosts WHERE NOT rules.is_retired(last_heartbeat_at);

-- # Messages
-- Dropped ones were lost to a full or damaged spool. Quarantined ones could not be stored, and can be replayed.
SELECT coalesce(sum(dropped_facts), 0) AS "Facts dropped", coalesce(sum(dropped_detail), 0) AS "Detail dropped",
    (SELECT count(*) FROM quarantine) AS "In quarantine"
FROM hosts;

-- # Delay
-- From a reading to the broker, on the slowest host; and from storing a record to its showing in the views.
SELECT (SELECT extract(epoch FROM max(lag)) FROM hosts WHERE state = 'reporting') AS "Collectors",
    coalesce(extract(epoch FROM now() - oldest_queued_at), 0) AS "Views"
FROM refresh_backlog;

-- # Coverage
-- The part of the fleet's card-hours for which collectors were reporting.
SELECT $__timeGroupAlias(hour, $__interval, NULL), cluster AS metric,
    sum(present_hours) / nullif(sum(present_hours + no_data_hours), 0) AS value
FROM capacity_hourly WHERE $__timeFilter(hour)
GROUP BY time, cluster ORDER BY time, cluster;

-- # Collector versions
-- What each host of the fleet last ran.
SELECT version, count(*) AS hosts FROM hosts WHERE NOT rules.is_retired(last_heartbeat_at)
GROUP BY version ORDER BY hosts DESC, version;

-- # Collectors
-- Those that most need a look come first.
SELECT cluster, host, host_key, state, last_heartbeat_at, extract(epoch FROM lag) AS lag_seconds, spool_bytes,
    dropped_facts, dropped_detail, array_to_string(failing_sources, ', ') AS failing_sources
FROM hosts
WHERE NOT rules.is_retired(last_heartbeat_at)
ORDER BY state = 'reporting', failing_sources = '{}', dropped_facts + dropped_detail DESC, lag DESC LIMIT 200;

-- # Collector runs
-- A run begins at a start, after a stall and after a dropped fact. Between runs nothing is known.
SELECT host, host_key, started_at, last_heartbeat_at, dropped_facts, dropped_detail, missing_messages
FROM collector_runs
WHERE started_at <= $__timeTo() AND last_heartbeat_at >= $__timeFrom()
ORDER BY started_at DESC LIMIT 200;
