-- Finds the hosts behind the scheduler's names for each job's nodes, and gives the job a share of those on which no
-- collector saw it. A record that counts no GPUs may be from a site that does not track them, and changes nothing.
-- Needs:  booked_job
-- Reads:  booked_job, rebuilt_job, booked_host, new_share, ledger.host, cache.host, cache.topology_span
-- Writes: booked_host, new_share, ledger.host, cache.disagreement
INSERT INTO booked_host (job_key, host_key, cluster, node, gpu_indexes, is_known)
WITH named AS (
    SELECT job_key, cluster, node, indexes
    FROM booked_job JOIN rebuilt_job USING (job_key), unnest(hosts, gpu_indexes) listed (node, indexes)
    WHERE started_at IS NOT NULL AND (booked_gpus > 0 OR gpu_indexes IS NOT NULL) AND length(node) BETWEEN 1 AND 253
), found AS MATERIALIZED ( -- so that each name is looked up once
    SELECT cluster, node, (
        SELECT host_key FROM ledger.host h
        WHERE h.cluster = names.cluster AND rules.is_same_host(h.host, node)
          AND (SELECT true FROM cache.host WHERE host_key = h.host_key)
        ORDER BY h.host = node DESC, h.host LIMIT 1) AS host_key
    FROM (SELECT DISTINCT cluster, node FROM named) names
)
SELECT job_key, coalesce(host_key, rules.host_key(cluster, node)), cluster, node, indexes, host_key IS NOT NULL
FROM named JOIN found USING (cluster, node)
ON CONFLICT DO NOTHING;

WITH seen AS (
    SELECT job_key, array_agg(host ORDER BY host) FILTER (WHERE NOT is_listed) AS others,
        bool_or(is_listed) AS has_match
    FROM new_share s, LATERAL (
        SELECT host, EXISTS (SELECT FROM booked_host WHERE (job_key, host_key) = (s.job_key, s.host_key)) AS is_listed
        FROM ledger.host JOIN cache.host USING (host_key)
        WHERE host_key = s.host_key AND run_id IS NOT NULL
        OFFSET 0 -- so that it is looked up by its key
    ) h
    WHERE job_key IN (SELECT job_key FROM booked_host)
    GROUP BY job_key HAVING NOT bool_and(is_listed)
), noted AS (
    INSERT INTO cache.disagreement (job_key, topic, scheduler_says, nodes_say)
    SELECT job_key, 'hosts', rules.some_of(hosts), 'also ' || rules.some_of(others)
    FROM seen JOIN booked_job USING (job_key)
)
-- Where no name fits, as for Slurm inside pods, the names are of the same hosts, whose hours must count once.
DELETE FROM booked_host WHERE NOT is_known AND job_key IN (SELECT job_key FROM seen WHERE NOT has_match);

INSERT INTO ledger.host (host_key, cluster, host)
SELECT DISTINCT host_key, cluster, node FROM booked_host WHERE NOT is_known
ORDER BY host_key -- as the ingesters lock them
ON CONFLICT DO NOTHING;

INSERT INTO new_share (job_key, host_key, topology_key, opened_kfd, used, started_at, ended_at, is_shareable, is_seen)
SELECT job_key, host_key,
    (
        SELECT topology_key FROM cache.topology_span
        WHERE host_key = b.host_key AND rules.has_gpus(topology_key)
          AND valid_from <= coalesce(j.ended_at, 'infinity') AND coalesce(valid_to, 'infinity') > j.started_at
        ORDER BY position LIMIT 1
    ),
    false, '{}', started_at, ended_at, scheduler = 'kubernetes', false
FROM booked_host b JOIN rebuilt_job j USING (job_key)
WHERE gpu_indexes IS DISTINCT FROM ''
ON CONFLICT DO NOTHING;
