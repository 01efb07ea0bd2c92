CREATE OR REPLACE VIEW job_waits AS
WITH offered AS MATERIALIZED ( -- these few rows are worked out once
    SELECT DISTINCT o.cluster, gpu_type, o.partitions, coalesce(model, rules.model_of_type(gpu_type)) AS model
    FROM host_offers o LEFT JOIN cache.host USING (host_key) LEFT JOIN cache.card USING (topology_key)
    WHERE coalesce(gpus > 0, model IS NOT NULL)
)
SELECT r.job_id, job_key, r.cluster, r.account, r.user_name,
    coalesce(
        CASE WHEN r.started_at IS NOT NULL THEN (
            SELECT model FROM cache.job_usage WHERE job_key = r.job_key AND granted + booked > 0
            ORDER BY granted + booked DESC, model LIMIT 1)
        END,
        (
            SELECT CASE count(DISTINCT model) WHEN 1 THEN min(model) WHEN 0 THEN NULL ELSE 'any' END
            FROM offered o
            WHERE o.cluster = r.cluster AND (r.gpu_type IS NULL OR o.gpu_type = r.gpu_type)
              AND o.partitions && string_to_array(r.partition, ',') IS NOT false
        ),
        rules.model_of_type(r.gpu_type)) AS model,
    coalesce(asked_gpus, booked_gpus) AS gpus, tasks,
    CASE WHEN r.started_at IS NOT NULL THEN 'started'
        WHEN NOT is_waiting THEN 'cancelled'
        WHEN (SELECT state = 'pending' FROM rules.job WHERE job_key = r.job_key) THEN 'waiting'
        ELSE 'unknown'
    END AS outcome,
    ready.since AS ready_at, waited_until, waited_until - ready.since AS waited, reason, started_at, ended_at
FROM rules.request r
CROSS JOIN LATERAL (SELECT least(coalesce(eligible_at, r.submitted_at), r.started_at) AS since) ready
WHERE coalesce(asked_gpus, booked_gpus) > 0 AND r.submitted_at IS NOT NULL AND ready.since <= waited_until
  -- A job that never started is demand only if it is known to have been ready.
  AND (r.started_at IS NOT NULL
    OR NOT rules.is_held_back(reason) AND (eligible_at IS NOT NULL OR scheduler <> 'slurm'));

CALL rules.describe('job_waits',
    'Each job''s wait for GPUs. The time in which a hold or a dependency kept it back is no part of it.', $$
    model: The one that it ran on; else the only one of its type or partition; any if several would do; or unknown.
    gpus: What it asked for, or else was given.
    tasks, waited_until, reason, started_at: As in job_requests.
    ended_at: As in jobs.
    outcome: started; waiting; cancelled; or unknown, if it waited when a watcher last saw it.
    ready_at: Its eligible_at, or else its submitted_at.
    waited: From then until waited_until.
$$);
