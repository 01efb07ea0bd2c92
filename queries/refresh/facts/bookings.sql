-- Takes each rebuilt job's request, wait and place from the scheduler's records of it.
-- Needs:  sighting, reopened_job
-- Reads:  reopened_job, sighting, rebuilt_job, job_member, ledger.accounting
-- Writes: cache.booking, cache.disagreement, booked_job

-- As arrays, the keys are looked up one by one.
DELETE FROM cache.booking WHERE job_key = ANY (ARRAY(SELECT job_key FROM reopened_job));
DELETE FROM cache.disagreement WHERE job_key = ANY (ARRAY(SELECT job_key FROM reopened_job));

WITH stored AS (
    INSERT INTO cache.booking (
        job_key, run_id, listed_until, is_waiting, qos, asked_gpus, asked_nodes, gpu_type, time_limit_s, tasks,
        eligible_at, started_at, reason, placement, restarts, image, image_digest,
        workload_kind, workload, workload_id, workload_role, workload_index)
    SELECT DISTINCT ON (job_key) job_key,
        CASE WHEN j.ended_at IS NULL THEN (max(s.listed_by::text) OVER of_job)::uuid END,
        max(s.listed_until) OVER of_job,
        max(a.progress) OVER of_job = 1 AND j.started_at IS NULL,
        qos, max(asked_gpus) OVER of_job, asked_nodes, coalesce(gpu_type, max(gpu_type) OVER of_job),
        time_limit_s, tasks, eligible_at, min(a.started_at) OVER of_job, reason, placement, restarts,
        image, image_digest, workload_kind, workload, workload_id, workload_role, workload_index
    FROM sighting s JOIN rebuilt_job j USING (job_key), LATERAL (
        SELECT * FROM ledger.accounting
        WHERE (job_id, cluster, scheduler, attempt, submitted_at)
            = (s.job_id, s.cluster, s.scheduler, s.record_attempt, s.record_submitted_at)
        OFFSET 0 -- so that it is looked up by its key
    ) a
    WHERE s.process_key IS NULL
    WINDOW of_job AS (PARTITION BY job_key)
    -- Only the controller tells which GPUs a job holds, and only while it lists the job.
    ORDER BY job_key, (placement).gpu_indexes IS NULL, a.progress DESC, is_watched DESC,
        read_at DESC, a.submitted_at DESC
    RETURNING job_key, run_id, listed_until, placement
)
INSERT INTO booked_job (job_key, holds_until, hosts, gpu_indexes)
SELECT job_key, CASE WHEN run_id IS NULL THEN listed_until ELSE 'infinity' END,
    (placement).hosts, (placement).gpu_indexes
FROM stored;

-- Root works in every user's jobs, and a bare uid is no name to compare.
INSERT INTO cache.disagreement (job_key, topic, scheduler_says, nodes_say)
SELECT job_key, topic, min(booked), array_to_string((array_agg(DISTINCT seen))[:4], ', ')
FROM sighting s JOIN job_member m USING (job_key), LATERAL (VALUES
    ('user', s.user_name, CASE WHEN m.user_name !~ '^(root|[0-9]+)$' THEN m.user_name END),
    ('account', s.account, m.account)) compared (topic, booked, seen)
WHERE s.process_key IS NULL AND lower(booked) <> lower(seen)
GROUP BY job_key, topic;
