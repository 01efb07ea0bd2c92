-- How many GPU-hours did each kind of finding cost?
-- lost counts them, and loss says which they are. It is empty where no job's loss is known.
-- unknown_jobs lost more than is counted, or may have. A job with several findings counts under each.
-- cost is that of the lost hours, for the jobs whose cards have a price in site_prices.
-- For scale, granted is all that the jobs held, idle what they did not touch, and not_busy when the GPUs did no work.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    NULL::text AS cluster               -- only this cluster
), kind (loss, codes) AS (VALUES
    -- Any other code slows a job by an amount that nothing measures.
    ('never_touched', ARRAY[
        'GRANTED_IDLE', 'NO_GPU_VISIBLE', 'GPUS_HIDDEN', 'RANKS_SHARE_GPU', 'OUTSIDE_ALLOCATION', 'NEVER_STARTED',
        'IDLE_RANKS']),
    ('not_busy', ARRAY['ISA_MISMATCH']),
    ('stalled', ARRAY['STALLED']),
    ('waiting', ARRAY['STRAGGLER']),
    ('failed_run', ARRAY['JOB_FAILED', 'HARDWARE_FAULT', 'GPU_PAGE_FAULT', 'VRAM_FULL']),
    ('none', ARRAY['NOT_CONFINED', 'MASKS_DISAGREE', 'UNHEALTHY_HOST'])
), price AS MATERIALIZED (
    SELECT * FROM prices
), job AS (
    SELECT job_key, label AS job_id, j.cluster, array_agg(code) AS codes, started_at::date AS first_day,
        started_at >= since AND last_seen_at < until + 1
            AND NOT EXISTS (SELECT FROM price WHERE lower(during) BETWEEN started_at AND last_seen_at)
                AS is_in_one_piece
    FROM jobs j JOIN job_findings USING (job_key), asked
    WHERE last_seen_at >= since AND coalesce(started_at, last_seen_at) < until + 1
      AND (ended_at >= since OR ended_at IS NULL) -- which an index finds
      AND (asked.cluster IS NULL OR j.cluster = asked.cluster)
    GROUP BY job_key, label, j.cluster, started_at, last_seen_at, since, until
), hours AS (
    SELECT job_key, sum(granted_hours) AS granted, sum(idle_hours) AS idle, sum(unused_hours) AS unused,
        sum(busy_hours) AS busy, sum(no_data_hours) AS no_data, sum(scheduler_hours) AS unwatched,
        greatest(sum(idle_hours + touched_hours), sum(granted_hours)) AS held,
        sum(idle_hours + sampled_hours - coalesce(busy_hours, 0)) AS not_busy,
        sum(card_hour * greatest(granted_hours, touched_hours))
            / nullif(sum(greatest(granted_hours, touched_hours)), 0) AS mean_price
    FROM (
        SELECT job_key, job.cluster, first_day AS day, model, granted_hours, touched_hours, idle_hours, unused_hours,
            sampled_hours, busy_hours, no_data_hours, scheduler_hours
        FROM job JOIN job_usage USING (job_key) WHERE is_in_one_piece
        UNION ALL
        SELECT job_key, d.cluster, day, model, granted_hours, touched_hours, idle_hours, unused_hours,
            sampled_hours, busy_hours, no_data_hours, scheduler_hours
        FROM job_usage_daily d, asked
        -- As an array, the few jobs that reach beyond the period or a price are looked up one by one.
        WHERE job_key = ANY (ARRAY(SELECT job_key FROM job WHERE NOT is_in_one_piece)) AND day BETWEEN since AND until
    ) u
    LEFT JOIN price p ON (p.cluster, p.model) = (u.cluster, u.model) AND during @> day
    GROUP BY job_key
), stall AS (
    SELECT job_key, sum(CASE WHEN day BETWEEN since AND until THEN stalled_hours ELSE 0 END) AS stalled
    FROM stalls_daily, asked GROUP BY job_key
), blamed AS (
    SELECT code, coalesce(loss, 'unknown') AS loss, job_id, granted, idle, not_busy, mean_price,
        CASE WHEN loss = 'never_touched' AND granted > unwatched THEN unused
            WHEN loss = 'not_busy' AND busy IS NOT NULL THEN not_busy
            WHEN loss = 'stalled' THEN stalled
            -- The job is taken to keep the pace of its slowest GPU.
            WHEN loss = 'waiting' THEN busy * (SELECT 1 - 1 / max(ratio) FROM gpu_pace WHERE job_key = job.job_key)
            WHEN loss = 'failed_run' AND 'JOB_FAILED' = ANY (job.codes) AND held > 0 THEN held
            WHEN loss = 'none' THEN 0 END AS lost,
        -- A collector's restart leaves a short gap, which casts no doubt on a long job.
        loss <> 'none' AND no_data + CASE loss WHEN 'failed_run' THEN 0 ELSE unwatched END > held / 100 AS has_gaps
    FROM job LEFT JOIN hours USING (job_key) LEFT JOIN stall USING (job_key)
    CROSS JOIN unnest(job.codes) code
    LEFT JOIN kind ON code = ANY (kind.codes)
)
SELECT code, count(*) AS jobs, round(sum(granted)::numeric, 1) AS granted, round(sum(idle)::numeric, 1) AS idle,
    round(sum(not_busy)::numeric, 1) AS not_busy,
    (array_agg(job_id ORDER BY lost DESC NULLS LAST, granted DESC NULLS LAST, job_id))[1] AS worst_job,
    round(sum(lost)::numeric, 1) AS lost, loss, count(*) FILTER (WHERE lost IS NULL OR has_gaps) AS unknown_jobs,
    round(sum(lost * mean_price)::numeric, 2) AS cost
FROM blamed
GROUP BY code, loss
ORDER BY sum(lost) > 0 IS NOT TRUE, loss = 'none', sum(lost) DESC NULLS LAST, jobs DESC, code;
