-- Takes the hosts that have waited longest, with the times that their collectors vouch for.
CREATE TEMP TABLE host ON COMMIT DROP AS
WITH taken AS (
    DELETE FROM cache.stale_host
    WHERE host_key = ANY (ARRAY(SELECT host_key FROM cache.stale_host ORDER BY turn_at LIMIT current_setting('gpuledger.batch')::integer))
    RETURNING *
)
SELECT host_key, since, during, jobs, runs.covered - blind.times AS covered, runs.runs_key,
    coalesce(was.covered, '{}') AS was_covered, runs.runs_key IS DISTINCT FROM was.runs_key AS runs_changed
FROM taken
LEFT JOIN cache.coverage was USING (host_key)
CROSS JOIN LATERAL (
    -- A run by a clock that is far out belongs to no hour, and would put decades of silence before the next.
    SELECT coalesce(range_agg(rules.seconds_between(started_at, read_at)) FILTER (
            WHERE read_at BETWEEN received_at - interval '1 year' AND received_at + interval '1 day'
              AND started_at > read_at - interval '10 years'), '{}') AS covered,
        md5(string_agg(CASE WHEN is_latest THEN run_id::text ELSE uptime_ns::text END, ' ' ORDER BY run_id))::uuid AS runs_key
    FROM rules.run WHERE host_key = taken.host_key
) runs
CROSS JOIN LATERAL (
    SELECT coalesce(range_agg(rules.seconds_between(started_at, known_until)), '{}') AS times
    FROM source_failures WHERE host_key = taken.host_key AND is_blind
) blind;
