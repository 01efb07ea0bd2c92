-- Did a process outside the job use one of the job's GPUs while the job was on that host?
WITH tenancy AS (
    SELECT h.job_key, h.host_key, h.host, h.grant_basis, h.granted, coalesce(h.granted, h.used) AS nodes,
        min(p.scheduler) AS scheduler,
        min(p.started_at) AS started_at, max(p.last_seen_at) AS last_seen_at,
        (SELECT is_shareable FROM cache.job_host WHERE (job_key, host_key) = (h.job_key, h.host_key)) AS is_shareable
    FROM job_host h JOIN process p USING (job_key, host_key)
    WHERE rules.is_scheduled(p.scheduler)
    GROUP BY h.job_key, h.host_key, h.host, h.grant_basis, h.granted, h.used
), suspect AS (
    SELECT t.job_key, t.host, t.scheduler, t.grant_basis, t.started_at, t.last_seen_at, other.*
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
          -- Nor is one to which the same scheduler gave, or may have given, a share of it.
          AND NOT (t.is_shareable AND g.scheduler = t.scheduler
            AND coalesce(node_id = ANY (theirs.granted), theirs.is_shareable AND t.scheduler = 'slurm'))
        OFFSET 0 -- so that each host's jobs are looked up in the index
    ) other
), per_host AS (
    SELECT s.job_key, s.host, s.scheduler, grant_basis, min(pid) AS pid,
        (array_agg(p.process_key ORDER BY pid, p.process_key))[1] AS first_key,
        rules.gpus(array_agg(node_id)) AS gpus, count(DISTINCT pid) AS intruders
    FROM suspect s, rules.members(s.process_key, s.group_key) p
    WHERE p.started_at < s.last_seen_at AND p.last_seen_at > s.started_at
    GROUP BY s.job_key, s.host, s.scheduler, grant_basis
), worded AS (
    SELECT job_key, host, grant_basis, rules.fix_for_intruder(scheduler, first.their_scheduler, host, pid) AS fix,
        format('On %s, %s (pid %s) of %s, %s, used %s%s.', host, rules.quoted(first.command), pid, first.user_name,
            first.whereabouts, gpus, ', with ' || nullif(intruders - 1, 0) || ' more from outside the job') AS evidence
    FROM per_host, LATERAL (
        SELECT p.command, p.user_name, p.scheduler AS their_scheduler,
            CASE j.scheduler WHEN 'user' THEN 'outside any job'
                ELSE 'in ' || rules.job_called(j.scheduler, j.job_id, j.job_name, j.account)
            END AS whereabouts
        FROM rules.process p JOIN cache.job j USING (job_key)
        WHERE p.process_key = first_key
        OFFSET 0 -- so that it is looked up by its key
    ) first
)
SELECT job_key, 'error', rules.weakest(grant_basis), rules.first_host(array_agg(evidence ORDER BY host)),
    (array_agg(fix ORDER BY host))[1]
FROM worded
GROUP BY job_key
