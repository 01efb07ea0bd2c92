-- How long do jobs wait for GPUs, and how much demand goes unmet, by model, size and account?
-- The waits are in minutes, of the jobs that started in the period. They leave out holds and dependencies.
-- unmet_hours is the GPUs asked for, times the part of their wait in the period. waiting_gpus wait now.
-- It needs a watcher, or sacct's Submit and Start. A column that is not grouped by shows *.
WITH asked AS NOT MATERIALIZED (SELECT
    'model,size'::text AS per,          -- any of: model, size, account
    (current_date - 28)::date AS since, -- the first day
    NULL::text AS account,              -- only this account
    NULL::text AS model,                -- only this model
    NULL::text AS cluster               -- only this cluster
), labelled AS (
    SELECT CASE WHEN per ~ 'model' THEN w.model ELSE '*' END AS model,
        CASE WHEN per ~ 'size' THEN width_bucket(gpus, ARRAY[1, 2, 5, 9, 65]) END AS size,
        CASE WHEN per ~ 'account' THEN w.account ELSE '*' END AS account,
        outcome, tasks, gpus::bigint * tasks AS gpus,
        CASE WHEN outcome = 'started' THEN date_part('epoch', waited) / 60 END AS minutes,
        date_part('epoch', waited_until - greatest(ready_at, since)) / 3600 AS hours
    FROM job_waits w, asked
    WHERE waited_until >= since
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
