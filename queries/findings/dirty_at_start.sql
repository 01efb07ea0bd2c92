-- Does the last sample before the job started show VRAM held on a GPU that it was granted?
-- An idle MI300X holds about 0.3 GiB for the driver.
WITH dirty AS (
    SELECT h.job_key, h.host, h.grant_basis, k.node_id, k.vram_bytes, h.started_at - k.sampled_at AS age,
        CASE WHEN rules.is_scheduled(previous.scheduler) THEN 'job ' || previous.job_id ELSE previous.job_id || ', outside any job' END AS last_user
    FROM job_host h
    JOIN cache.handover k USING (job_key, host_key)
    LEFT JOIN LATERAL (
        SELECT p.job_id, p.scheduler, p.ended_at
        FROM cache.job_host theirs JOIN rules.process p USING (job_key, host_key)
        WHERE theirs.host_key = h.host_key AND theirs.job_key <> h.job_key AND k.node_id = ANY (theirs.used) AND k.node_id = ANY (p.used)
          AND (theirs.ended_at IS NULL OR theirs.ended_at > h.started_at - interval '7 days') AND p.started_at < h.started_at
        ORDER BY p.last_seen_at DESC, p.process_key LIMIT 1
    ) previous ON true
    WHERE k.node_id = ANY (h.granted) AND k.sampled_at < h.started_at AND k.vram_bytes >= 768 << 20
      -- In a normal handover the sample still shows the last job, which then ends in time.
      AND NOT coalesce(previous.ended_at BETWEEN k.sampled_at - interval '2 seconds' AND h.started_at, false)
), per_host AS (
    SELECT job_key, host, grant_basis,
        format('On %s, %s held %s GiB of VRAM %s s before the job started. %s', host, rules.gpus(array_agg(node_id)),
            round(sum(vram_bytes) / 1073741824, 1), round(extract(epoch FROM max(age))),
            coalesce('The last to use it was ' || string_agg(DISTINCT last_user, '; ') || '.', 'No previous job is known.')) AS evidence
    FROM dirty GROUP BY job_key, host, grant_basis
)
SELECT job_key, 'warning', rules.weakest(grant_basis), rules.first_host(array_agg(evidence ORDER BY host)),
    format('ssh %s rocm-smi --showpids  # end what is left, and have the epilog do so', rules.shell_word(min(host)))
FROM per_host GROUP BY job_key
