-- Does the last sample before the job started show VRAM held on a GPU that it was granted?
-- An idle MI300X holds about 0.3 GiB for the driver.
WITH held AS MATERIALIZED ( -- so that earlier jobs are looked for only on these GPUs
    SELECT job_key, host_key, host, grant_basis, started_at, node_id, sampled_at, vram_bytes
    FROM job_host JOIN cache.handover USING (job_key, host_key)
    WHERE node_id = ANY (granted) AND sampled_at < started_at AND vram_bytes >= 768 << 20
), dirty AS (
    SELECT h.job_key, h.host, h.grant_basis, h.node_id, h.vram_bytes, h.started_at - h.sampled_at AS age,
        CASE WHEN rules.is_scheduled(previous.scheduler) THEN 'job ' || previous.job_id
            ELSE previous.job_id || ', outside any job' END AS last_user
    FROM held h
    LEFT JOIN LATERAL (
        SELECT g.job_id, g.scheduler, earlier.ended_at
        FROM cache.job_host theirs JOIN rules.process_group g USING (job_key, host_key), LATERAL (
            SELECT g.ended_at, g.last_seen_at WHERE g.last_started_at < h.started_at
            UNION ALL
            SELECT ended_at, last_seen_at FROM rules.members(g.process_key, g.group_key)
            WHERE g.last_started_at >= h.started_at AND started_at < h.started_at
        ) earlier
        WHERE theirs.host_key = h.host_key AND theirs.job_key <> h.job_key
          AND (theirs.ended_at IS NULL OR theirs.ended_at > h.started_at - interval '7 days')
          AND h.node_id = ANY (theirs.used) AND h.node_id = ANY (g.used) AND g.started_at < h.started_at
        ORDER BY earlier.last_seen_at DESC, g.process_key LIMIT 1
    ) previous ON true
    -- In a normal handover the sample still shows the last job, which then ends in time.
    WHERE (previous.ended_at BETWEEN h.sampled_at - interval '2 seconds' AND h.started_at) IS NOT TRUE
), per_host AS (
    SELECT job_key, host, grant_basis,
        format('On %s, %s held %s GiB of VRAM %s s before the job started. %s', host, rules.gpus(array_agg(node_id)),
            round(sum(vram_bytes) / 1073741824, 1), round(extract(epoch FROM max(age))),
            coalesce('The last to use it was ' || string_agg(DISTINCT last_user, '; ') || '.',
                'No previous job is known.')) AS evidence
    FROM dirty
    GROUP BY job_key, host, grant_basis
)
SELECT job_key, 'warning', rules.weakest(grant_basis), rules.first_host(array_agg(evidence ORDER BY host)),
    format('ssh %s rocm-smi --showpids  # end what is left, and have the epilog do so', rules.shell_word(min(host)))
FROM per_host
GROUP BY job_key
