SELECT coalesce(sum(granted_hours), 0) AS granted, coalesce(sum(idle_hours), 0) AS idle,
    coalesce(sum(busy_hours), 0) AS busy, coalesce(sum(sampled_hours), 0) AS sampled
FROM job_usage WHERE job_key = @job
