-- How long do jobs wait for GPUs, and how much demand goes unmet, by model, size and account?
-- The waits are in minutes, of the jobs that started in the period. They leave out holds and dependencies.
-- unmet_hours is the GPUs asked for, times the part of their wait in the period. waiting_gpus wait at its end.
-- It needs a watcher, or sacct's Submit and Start. A column that is not grouped by shows *.
WITH asked AS NOT MATERIALIZED (SELECT
    'model,size'::text AS per,          -- any of: model, size, account
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    NULL::text AS account,              -- only this account
    NULL::text AS model,                -- only this model
    NULL::text AS cluster               -- only this cluster
), labelled AS (
    SELECT CASE WHEN per ~ 'model' THEN w.model ELSE '*' END AS model,
        CASE WHEN per ~ 'size' THEN width_bucket(gpus, ARRAY[1, 2, 5, 9, 65]) END AS size,
        CASE WHEN per ~ 'account' THEN w.account ELSE '*' END AS account,
        by_then AS outcome, tasks, gpus::bigint * tasks AS gpus,
        CASE WHEN by_then = 'started' THEN date_part('epoch', waited) / 60 END AS minutes,
        date_part('epoch', least(waited_until, until + 1) - greatest(ready_at, since)) / 3600 AS hours
    FROM asked CROSS JOIN job_waits w
    CROSS JOIN LATERAL (SELECT CASE WHEN waited_until < until + 1 THEN w.outcome ELSE 'waiting' END) at_end (by_then)
    WHERE waited_until >= since AND ready_at < until + 1
      AND (started_at >= since OR started_at IS NULL) AND (ended_at >= since OR ended_at IS NULL) -- which indexes find
      AND (asked.account IS NULL OR w.account = asked.account)
      AND (asked.model IS NULL OR w.model = asked.model)
      AND (asked.cluster IS NULL OR w.cluster = asked.cluster)
)
SELECT model, coalesce(('{1,2-4,5-8,9-64,65+}'::text[])[size], '*') AS gpus, account,
    count(minutes) AS started,
    round(percentile_cont(0.5) WITHIN GROUP (ORDER BY minutes)::numeric, 1) AS wait_p50,
    round(percentile_cont(0.95) WITHIN GROUP (ORDER BY minutes)::numeric, 1) AS wait_p95,
    coalesce(sum(tasks) FILTER (WHERE outcome = 'cancelled'), 0) AS gave_up,
    coalesce(sum(tasks) FILTER (WHERE outcome = 'waiting'), 0) AS waiting,
    coalesce(sum(gpus) FILTER (WHERE outcome = 'waiting'), 0) AS waiting_gpus,
    round(sum(gpus * hours)::numeric, 1) AS unmet_hours
FROM labelled
GROUP BY model, size, account
ORDER BY model, size, unmet_hours DESC, account;
