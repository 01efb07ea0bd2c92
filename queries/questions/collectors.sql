-- Which hosts were silent, late or dropping records?
-- A silence is three minutes or more between runs. Lateness is that of the last heartbeat. Drops are those of the runs that reach into the period.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    NULL::text AS cluster               -- only this cluster
), run AS (
    SELECT host_key, range_agg(tstzrange(started_at, last_heartbeat_at, '[]')) AS covered,
        coalesce(sum(dropped_facts) FILTER (WHERE last_heartbeat_at >= since), 0) AS dropped_facts,
        coalesce(sum(dropped_detail) FILTER (WHERE last_heartbeat_at >= since), 0) AS dropped_detail,
        coalesce(sum(missing_messages) FILTER (WHERE last_heartbeat_at >= since), 0) AS missing
    FROM collector_runs, asked GROUP BY host_key
)
SELECT h.cluster, host, state, silences, round(extract(epoch FROM coalesce(silent, '0')) / 3600, 1) AS silent_hours,
    round(extract(epoch FROM lag)) AS late_seconds, run.dropped_facts, run.dropped_detail, missing, array_to_string(failing_sources, ', ') AS failing
FROM hosts h JOIN run USING (host_key), asked, LATERAL (
    SELECT count(*) AS silences, sum(upper(gap) - lower(gap)) AS silent
    FROM unnest(multirange(tstzrange(least(greatest(since, lower(covered)), now()), now())) - covered) gap
    WHERE upper(gap) - lower(gap) >= interval '3 minutes'
) gaps
WHERE (asked.cluster IS NULL OR h.cluster = asked.cluster) AND last_heartbeat_at >= least(since, current_date - 30)
  AND (silences > 0 OR abs(extract(epoch FROM lag)) >= 60 OR run.dropped_facts + run.dropped_detail + missing > 0 OR failing_sources <> '{}')
ORDER BY state DESC, silent DESC NULLS LAST, 1, 2;
