-- Works out when a collector was running on each host, and could list its processes.
-- Reads:  taken_host, host_coverage, cache.coverage, rules.run, source_failures
-- Writes: host_coverage, cache.coverage
INSERT INTO host_coverage (host_key, covered, was_covered, runs_key, runs_changed)
SELECT host_key, runs.times - blind.times, coalesce(was.covered, '{}'), runs.runs_key,
    runs.runs_key IS DISTINCT FROM was.runs_key
FROM taken_host
LEFT JOIN cache.coverage was USING (host_key)
CROSS JOIN LATERAL (
    -- A run by a clock that is far out belongs to no hour, and would put decades of silence before the next.
    SELECT coalesce(range_agg(rules.seconds_between(started_at, read_at)) FILTER (
            WHERE read_at BETWEEN received_at - interval '1 year' AND received_at + interval '1 day'
              AND started_at > read_at - interval '10 years'), '{}') AS times,
        md5(string_agg(CASE WHEN is_latest THEN run_id::text ELSE concat_ws('/', heard_ns, missing_seq) END, ' '
            ORDER BY run_id))::uuid AS runs_key
    FROM rules.run WHERE host_key = taken_host.host_key
) runs
CROSS JOIN LATERAL (
    SELECT coalesce(range_agg(rules.seconds_between(started_at, known_until)), '{}') AS times
    FROM source_failures WHERE host_key = taken_host.host_key AND is_blind
) blind;

INSERT INTO cache.coverage (host_key, covered, runs_key)
SELECT host_key, covered, runs_key FROM host_coverage
ON CONFLICT (host_key) DO UPDATE SET covered = excluded.covered, runs_key = excluded.runs_key;
