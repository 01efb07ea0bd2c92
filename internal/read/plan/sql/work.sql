-- What the period's jobs tell of each host.
SELECT host, min(h.started_at) AS first_at,
    sum(date_part('epoch', coalesce(h.ended_at, last_seen_at) - h.started_at))::bigint AS seconds,
    array_agg(DISTINCT partition) FILTER (WHERE partition IS NOT NULL) AS partitions
FROM job_hosts h JOIN jobs j USING (job_key)
WHERE h.cluster = @cluster AND h.started_at < @until AND last_seen_at >= @since
  AND (j.ended_at >= @since OR j.ended_at IS NULL) -- which an index finds
  AND scheduler NOT IN ('user', 'container', 'import') AND coalesce(gpu_count, gpus_used) > 0
GROUP BY host
ORDER BY host
