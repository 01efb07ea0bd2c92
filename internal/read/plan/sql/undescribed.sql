-- Hosts that only jobs' records name have at least as many GPUs as were held there at once. A job on several hosts may
-- have had more on one than on another, so it counts only by itself.
WITH share AS (
    SELECT host, model, h.started_at, last_seen_at, gpu_count, count(*) OVER (PARTITION BY job_key) AS hosts
    FROM job_hosts h JOIN jobs j USING (job_key) LEFT JOIN job_waits USING (job_key)
    WHERE h.cluster = @cluster AND gpu_count > 0
), held AS (
    SELECT host, model, CASE WHEN hosts > 1 THEN ceil(gpu_count::numeric / hosts) ELSE greatest(gpu_count,
        sum(sign * gpu_count) FILTER (WHERE hosts = 1) OVER (PARTITION BY host ORDER BY at)) END AS gpus
    FROM share, LATERAL (VALUES (started_at, 1), (last_seen_at, -1)) event (at, sign)
    WHERE host = ANY (@hosts)
)
SELECT host, least(max(gpus), @most_gpus)::integer AS gpus,
    coalesce(mode() WITHIN GROUP (ORDER BY nullif(nullif(model, 'any'), 'unknown')), 'unknown') AS model
FROM held
GROUP BY host
ORDER BY host
