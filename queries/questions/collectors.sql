-- Which hosts were silent, blind, late or dropping records?
-- A silence is three minutes or more between runs. State, lateness and failing sources are those of now.
-- Drops are those of the runs that reach into the period. A blind collector cannot list processes.
-- A host that has left the fleet is not silent.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    NULL::text AS cluster               -- only this cluster
), run AS (
    SELECT host_key,
        coalesce(sum(dropped_facts) FILTER (WHERE is_in_period), 0) AS dropped_facts,
        coalesce(sum(dropped_detail) FILTER (WHERE is_in_period), 0) AS dropped_detail,
        coalesce(sum(missing_messages) FILTER (WHERE is_in_period), 0) AS missing
    FROM collector_runs, asked, LATERAL (SELECT last_heartbeat_at >= since AND started_at < until + 1) p (is_in_period)
    GROUP BY host_key
), silence AS (
    SELECT host_key, count(*) AS silences, sum(lasted) AS silent
    FROM host_gaps, asked,
        LATERAL (SELECT least(upper(during), now(), until + 1) - greatest(lower(during), since) AS lasted) gap
    WHERE NOT lower_inf(during) AND lasted >= interval '3 minutes'
      AND NOT (upper_inf(during) AND rules.is_retired(lower(during)))
    GROUP BY host_key
), blindness AS (
    SELECT host_key, sum(least(known_until, until + 1) - greatest(started_at, since)) AS blind
    FROM source_failures, asked
    WHERE is_blind AND known_until > since AND started_at < until + 1
    GROUP BY host_key
)
SELECT h.cluster, host, state, coalesce(silences, 0) AS silences,
    round(extract(epoch FROM coalesce(silent, '0')) / 3600, 1) AS silent_hours,
    round(extract(epoch FROM lag)) AS late_seconds, run.dropped_facts, run.dropped_detail, missing,
    array_to_string(failing_sources, ', ') AS failing,
    round(extract(epoch FROM coalesce(blind, '0')) / 3600, 1) AS blind_hours
FROM hosts h JOIN run USING (host_key) LEFT JOIN silence USING (host_key) LEFT JOIN blindness USING (host_key), asked
WHERE (asked.cluster IS NULL OR h.cluster = asked.cluster)
  AND (last_heartbeat_at >= since OR NOT rules.is_retired(last_heartbeat_at))
  AND (silences > 0
    OR blind >= interval '3 minutes'
    OR run.dropped_facts + run.dropped_detail + missing > 0
    OR until >= current_date AND (abs(extract(epoch FROM lag)) >= 60 OR failing_sources <> '{}'))
ORDER BY state DESC, silent DESC NULLS LAST, h.cluster, host;
