-- Brings the stretches of changed topologies and jobs up to date, and notes the times at which they differ.
ANALYZE host (host_key, runs_changed);

INSERT INTO cache.coverage SELECT host_key, covered, runs_key FROM host
ON CONFLICT (host_key) DO UPDATE SET covered = excluded.covered, runs_key = excluded.runs_key;

CREATE TEMP TABLE owner ON COMMIT DROP AS
SELECT host_key, host_key AS owner_key FROM host
UNION
SELECT host_key, unnest(jobs) FROM host
UNION
-- A process that was not seen to end lasts as long as its run.
SELECT host.host_key, c.job_key
FROM host JOIN ledger.run run USING (host_key),
    LATERAL (SELECT process_key FROM ledger.process WHERE run_id = run.run_id AND ended_ns IS NULL AND host_key = run.host_key OFFSET 0) p
JOIN cache.process c USING (process_key)
WHERE runs_changed;
ANALYZE owner;

CREATE TEMP TABLE moved ON COMMIT DROP AS
WITH process AS MATERIALIZED (
    SELECT p.host_key, p.job_key, p.topology_key, p.used, p.pid, p.start_ticks, p.started_at,
        CASE WHEN p.ended_at IS NULL AND reported.run_id = latest.run_id THEN 'infinity' ELSE p.last_seen_at END AS until
    FROM rules.process p JOIN ledger.process reported USING (process_key) LEFT JOIN cache.host latest ON latest.host_key = p.host_key
    WHERE p.job_key = ANY (ARRAY(SELECT owner_key FROM owner WHERE owner_key <> host_key))
      AND (p.host_key, p.job_key) IN (SELECT * FROM owner)
), holding AS (
    SELECT host_key, job_key, 'use' AS kind, topology_key, used AS nodes, pid, start_ticks, started_at, until FROM process
    UNION ALL
    -- Until all of a job has ended, it holds a host for as long as it is seen there.
    SELECT host_key, job_key, CASE WHEN node = ANY (used) THEN 'grant' ELSE 'unused' END, topology_key, array_agg(node ORDER BY node),
        NULL, NULL, started_at, coalesce(ended_at, until)
    FROM (SELECT host_key, job_key, max(until) AS until FROM process GROUP BY host_key, job_key) seen
    JOIN cache.job_host USING (host_key, job_key), unnest(granted) node
    GROUP BY 1, 2, 3, 4, 8, 9
), new AS (
    SELECT host_key, job_key AS owner_key, kind, topology_key, nodes, pid, start_ticks,
        md5(ROW(scheduler, job_id, attempt)::text)::uuid AS holder, account, user_name, rules.seconds_between(h.started_at, until) AS during
    FROM holding h JOIN cache.job USING (job_key)
    WHERE nodes <> '{}' AND h.started_at IS NOT NULL AND scheduler <> 'import'
      AND (SELECT true FROM cache.gpu WHERE topology_key = h.topology_key LIMIT 1)
    UNION ALL
    SELECT host_key, host_key, 'topology', topology_key, NULL, NULL, NULL, NULL, NULL, NULL,
        rules.seconds_between(valid_from, coalesce(valid_to, 'infinity'))
    -- A span can be known a turn before its cards, and counts as a change only once they are.
    FROM host JOIN cache.topology_span span USING (host_key)
    WHERE valid_from IS NOT NULL AND (SELECT true FROM cache.card WHERE topology_key = span.topology_key LIMIT 1)
), compared AS (
    SELECT host_key, owner_key, kind, topology_key, nodes, pid, start_ticks, holder, account, user_name,
        coalesce(range_agg(during) FILTER (WHERE place IS NULL), '{}') AS now,
        coalesce(range_agg(during) FILTER (WHERE place IS NOT NULL), '{}') AS was, array_agg(place) AS places
    FROM (
        SELECT *, NULL AS place FROM new
        UNION ALL
        SELECT old.* FROM owner, LATERAL (SELECT *, ctid FROM cache.stretch WHERE owner_key = owner.owner_key AND host_key = owner.host_key OFFSET 0) old
    ) either
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
), changed AS (
    SELECT * FROM compared WHERE now <> was
), removed AS (
    DELETE FROM cache.stretch WHERE ctid = ANY (ARRAY(SELECT unnest(places) FROM changed))
), added AS (
    INSERT INTO cache.stretch
    SELECT host_key, owner_key, kind, topology_key, nodes, pid, start_ticks, holder, account, user_name, unnest(now) FROM changed
)
SELECT host_key, range_agg(piece) AS during, range_agg(piece) FILTER (WHERE kind IN ('topology', 'use')) AS for_samples
FROM changed, unnest(rules.difference(now, was)) piece
GROUP BY host_key;
