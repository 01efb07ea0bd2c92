-- Lets the scheduler's record decide each grant that it can, and spreads its count of GPUs over the job's hosts.
-- Needs:  booked_job
-- Reads:  booked_job, booked_host, rebuilt_job, grant_evidence, new_share, cache.gpu
-- Writes: new_share, cache.disagreement
WITH listed AS (
    SELECT job_key, host_key, topology_key, gpu_indexes, granted, grant_source, (
        SELECT array_agg(node_id ORDER BY node_id) FROM cache.gpu
        WHERE topology_key = s.topology_key AND gres_index IS NOT NULL) AS offered
    FROM booked_host JOIN new_share s USING (job_key, host_key)
), placed AS (
    SELECT job_key, host_key, granted, grant_source, CASE
        WHEN gpu_indexes = '' THEN '{}'
        WHEN gpu_indexes IS NOT NULL THEN rules.gres_nodes(topology_key, rules.number_set(gpu_indexes))
        -- A bare count names the GPUs only if it is all of them. Hosts with no collector are taken to be alike.
        WHEN j.booked_gpus >= round(avg(cardinality(offered)) OVER of_job * count(*) OVER of_job) THEN offered
    END AS nodes
    FROM listed JOIN rebuilt_job j USING (job_key)
    WINDOW of_job AS (PARTITION BY job_key)
), compared AS (
    SELECT job_key, host_key, nodes, granted, grant_source,
        -- The scheduler made the cgroup too. If that differs, the host's GPUs are not numbered as gres.conf says.
        confined_to <@ nodes IS NOT false AS fits_cgroup
    FROM placed LEFT JOIN grant_evidence USING (job_key, host_key)
    -- The kubelet is the scheduler's own voice, and Slurm inside a pod counts only that pod's GPUs.
    WHERE nodes IS NOT NULL AND kubelet IS NULL AND pod_gpus IS NULL AND is_slurm_node IS NOT true
), noted AS (
    INSERT INTO cache.disagreement (job_key, topic, host_key, scheduler_says, nodes_say)
    SELECT job_key, 'grant', host_key, coalesce(rules.gpus(nodes), 'no GPU'),
        format('%s, by %s', coalesce(rules.gpus(granted), 'no GPU'), grant_source)
    FROM compared
    -- A step may hold only a part of the grant.
    WHERE NOT granted <@ nodes OR grant_source = 'SLURM_JOB_GPUS' AND NOT nodes <@ granted
)
UPDATE new_share s
SET granted = nodes, grant_source = 'scheduler'
FROM compared c
WHERE (s.job_key, s.host_key) = (c.job_key, c.host_key) AND fits_cgroup;

-- The hosts whose part is unknown share what is left of the count.
WITH counted AS (
    SELECT job_key, host_key, j.booked_gpus AS total,
        CASE WHEN j.ended_at IS NULL THEN coalesce(holds_until, CASE WHEN NOT is_seen THEN j.last_seen_at END) END
            AS until,
        coalesce(cardinality(granted), (
            SELECT sum(upper(piece) - lower(piece)) FROM unnest(rules.number_set(h.gpu_indexes)) piece)) AS own
    FROM booked_job JOIN rebuilt_job j USING (job_key) JOIN new_share USING (job_key)
    LEFT JOIN booked_host h USING (job_key, host_key)
    WHERE j.booked_gpus > 0
), spread AS (
    SELECT job_key, host_key, until, coalesce(own, greatest(total - coalesce(sum(own) OVER of_job, 0), 0)::float8
        / nullif(count(*) FILTER (WHERE own IS NULL) OVER of_job, 0)) AS gpus
    FROM counted
    WINDOW of_job AS (PARTITION BY job_key)
)
UPDATE new_share s
SET booked_gpus = gpus, booked_until = until
FROM spread
WHERE (s.job_key, s.host_key) = (spread.job_key, spread.host_key);

INSERT INTO cache.disagreement (job_key, topic, scheduler_says, nodes_say)
SELECT job_key, 'GPU count', j.booked_gpus, sum(cardinality(granted))
FROM booked_job JOIN rebuilt_job j USING (job_key) JOIN new_share USING (job_key)
WHERE j.booked_gpus > 0
GROUP BY job_key, j.booked_gpus
HAVING sum(cardinality(granted)) > j.booked_gpus;
