-- Adds the changes to the totals that jobs and hosts share. Each worker locks their tables and rows in the same order.
-- Reads:  booked_change, kernel_change
-- Writes: cache.usage_day, cache.job_usage, cache.kernel_day
INSERT INTO cache.usage_day AS old (
    day, group_key, cluster, account, user_name, model, granted, touched, idle, unused, no_data, sampled, busy, booked)
SELECT day, rules.usage_key(cluster, account, user_name, model) AS group_key, cluster, account, user_name, model,
    0, 0, 0, 0, 0, 0, 0, sum(booked)
FROM booked_change
GROUP BY day, cluster, account, user_name, model HAVING sum(booked) <> 0
ORDER BY day, group_key
ON CONFLICT (day, group_key) DO UPDATE SET booked = old.booked + excluded.booked;

INSERT INTO cache.job_usage AS old (
    job_key, model, granted, touched, idle, unused, no_data, sampled, busy, booked, last_hour)
SELECT job_key, model, 0, 0, 0, 0, 0, 0, 0, sum(booked),
    coalesce(date_trunc('hour', max(last_at) - interval '1 second'), '-infinity')
FROM booked_change
GROUP BY job_key, model HAVING sum(booked) <> 0
ORDER BY job_key, model
ON CONFLICT (job_key, model) DO UPDATE
SET booked = old.booked + excluded.booked, last_hour = greatest(old.last_hour, excluded.last_hour);

INSERT INTO cache.kernel_day AS old (day, kernel_key, engine_id, cluster, jobs, calls, total_ns)
SELECT day, kernel_key, engine_id, cluster, sum(sign), sum(sign * calls), sum(sign * total_ns)
FROM kernel_change, unnest(sums)
GROUP BY day, kernel_key, engine_id, cluster
ORDER BY day, kernel_key, engine_id, cluster
ON CONFLICT (day, kernel_key, engine_id, cluster) DO UPDATE
SET jobs = old.jobs + excluded.jobs, calls = old.calls + excluded.calls, total_ns = old.total_ns + excluded.total_ns;
