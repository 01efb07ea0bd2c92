-- Did a process outside the job use one of the job's GPUs while the job was on that host?
WITH tenancy AS (
    SELECT h.job_key, h.host_key, h.host, h.grant_basis, h.granted, coalesce(h.granted, h.used) AS nodes,
        min(p.started_at) AS started_at, max(p.last_seen_at) AS last_seen_at
    FROM job_host h JOIN process p USING (job_key, host_key)
    WHERE rules.is_scheduled(p.scheduler)
    GROUP BY h.job_key, h.host_key, h.host, h.grant_basis, h.granted, h.used
), suspect AS (
    SELECT t.job_key, t.host, t.grant_basis, t.started_at, t.last_seen_at, other.*
    FROM tenancy t, LATERAL (
        SELECT g.process_key, g.group_key, node_id
        FROM cache.job_host theirs
        JOIN rules.process_group g USING (job_key, host_key)
        JOIN unnest(g.used) node_id ON node_id = ANY (t.nodes)
        WHERE theirs.host_key = t.host_key AND theirs.job_key <> t.job_key AND theirs.used && t.nodes
          AND (theirs.ended_at IS NULL OR theirs.ended_at > t.started_at)
          AND g.started_at < t.last_seen_at AND g.last_seen_at > t.started_at AND g.scheduler <> 'import'
          -- Where this job's grant is unknown, a job that was granted the GPU is no intruder.
          AND (t.granted IS NOT NULL OR NOT node_id = ANY (coalesce(theirs.granted, '{}')))
        OFFSET 0 -- so that each host's jobs are looked up in the index
    ) other
), per_host AS (
    SELECT s.job_key, s.host, grant_basis, min(pid) AS pid,
        format('On %s, %s used %s%s.', s.host,
            (array_agg(format('%s (pid %s) of %s, %s,', rules.quoted(command), pid, user_name,
                CASE WHEN rules.is_scheduled(scheduler) THEN 'in job ' || job_id ELSE 'outside any job' END)
                ORDER BY pid))[1],
            rules.gpus(array_agg(node_id)),
            ', with ' || nullif(count(DISTINCT pid) - 1, 0) || ' more from outside the job') AS evidence
    FROM suspect s, rules.members(s.process_key, s.group_key) p
    WHERE p.started_at < s.last_seen_at AND p.last_seen_at > s.started_at
    GROUP BY s.job_key, s.host, grant_basis
)
SELECT job_key, 'error', rules.weakest(grant_basis), rules.first_host(array_agg(evidence ORDER BY host)),
    format('ssh %s ps -fp %s  # end it, and set ConstrainDevices=yes in cgroup.conf',
        rules.shell_word(min(host)), (array_agg(pid ORDER BY host))[1])
FROM per_host
GROUP BY job_key
