-- The state of each GPU or partition, and who is on it. Of several jobs, one that uses it is named first.
WITH holder AS (
    SELECT job_key, regexp_replace(label, '.*/', '') AS job_id, user_name, g.pci_address, g.render_node,
        node_id = ANY (s.granted) AS is_granted, node_id = ANY (using_now) AS is_using
    FROM job_hosts s
    JOIN jobs USING (job_key, job_id)
    CROSS JOIN LATERAL (
        SELECT ARRAY(
            SELECT unnest(used) FROM processes WHERE job_key = s.job_key AND host_key = s.host_key AND state = 'running'
        ) AS using_now
    ) live
    -- A job's nodes are numbered as the host was when it started, so its GPUs are found again by their devices.
    JOIN gpu_nodes g ON g.topology_key = s.topology_key AND g.node_id = ANY (s.granted || using_now)
    WHERE s.host_key = @host AND s.ended_at IS NULL AND state = 'running'
), occupancy AS MATERIALIZED ( -- so that it is worked out once
    SELECT node_id, state FROM gpu_occupancy WHERE host_key = @host
)
SELECT DISTINCT ON (node_id) node_id, g.pci_address,
    CASE state WHEN 'granted' THEN 'idle' WHEN 'not_offered' THEN 'withheld' ELSE coalesce(state, 'unknown') END
        AS state,
    coalesce(job_key::text, '') AS job_key, coalesce(job_id, '') AS job_id, coalesce(user_name, '') AS user_name,
    count(*) OVER (PARTITION BY node_id) - 1 AS others
FROM gpu_nodes g
LEFT JOIN occupancy USING (node_id)
LEFT JOIN holder ON (holder.pci_address, holder.render_node) = (g.pci_address, g.render_node) AND state <> 'free'
WHERE host_key = @host AND is_current
ORDER BY node_id, is_using DESC, is_granted DESC NULLS LAST, job_id
