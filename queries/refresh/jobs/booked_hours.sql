-- Counts the hours that rest on the scheduler's word alone: those in which no collector knew which GPUs the job held.
-- Reads:  taken_job, job, job_host, booked_change, cache.booking, cache.coverage, cache.gpu, cache.topology_span
-- Writes: booked_change, cache.booked_day
WITH old AS (
    -- As an array, the keys are looked up one by one.
    DELETE FROM cache.booked_day WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job))
    RETURNING job_key, day, model, cluster, account, user_name, booked
)
INSERT INTO booked_change (job_key, day, model, cluster, account, user_name, booked)
SELECT job_key, day, model, cluster, account, user_name, -booked FROM old;

INSERT INTO booked_change (job_key, day, model, cluster, account, user_name, booked, last_at)
WITH booked AS (
    SELECT job_key, booked_gpus, multirange(rules.seconds_between(started_at, last_seen_at)) AS lasted,
        rules.model_of_type((SELECT gpu_type FROM cache.booking WHERE job_key = job.job_key)) AS typed_model
    FROM job
    WHERE booked_gpus > 0 AND started_at < last_seen_at
), on_host AS (
    SELECT job_key, h.booked_gpus AS gpus, grant_source, lasted - coalesce(watched, '{}') AS during,
        coalesce(gpu.model, typed_model) AS model, coalesce(gpu.share, 1) AS share
    FROM booked JOIN job_host h USING (job_key)
    LEFT JOIN LATERAL (
        -- A collector that still reports will cover the time since its last heartbeat.
        SELECT CASE WHEN rules.is_silent(upper(covered)) IS NOT false THEN covered
            ELSE covered + multirange(tstzrange(upper(covered), NULL)) END AS watched
        FROM cache.coverage WHERE host_key = h.host_key AND h.granted IS NOT NULL
        OFFSET 0 -- so that it is looked up by its key
    ) coverage ON true
    CROSS JOIN LATERAL (
        -- Before its collector's time, a host is taken to have had the GPUs that it was first seen with.
        SELECT mode() WITHIN GROUP (ORDER BY model) AS model, avg(share) AS share
        FROM cache.gpu
        WHERE node_id = ANY (h.granted) IS NOT false AND topology_key = coalesce(h.topology_key, (
            SELECT topology_key FROM cache.topology_span
            WHERE host_key = h.host_key AND rules.has_gpus(topology_key) ORDER BY position LIMIT 1))
    ) gpu
), elsewhere AS (
    -- A record with no list of nodes may count more GPUs than the job's known hosts have given it.
    -- A pod that runs Slurm has passed its own on.
    SELECT job_key, booked_gpus - coalesce(sum(gpus), 0) AS gpus, lasted,
        coalesce(mode() WITHIN GROUP (ORDER BY model), typed_model) AS model, coalesce(avg(share), 1) AS share
    FROM booked LEFT JOIN on_host USING (job_key)
    GROUP BY job_key, booked_gpus, lasted, typed_model
    HAVING bool_or(grant_source = 'slurm_node') IS NOT true
), piece AS (
    SELECT job_key, model, piece, sum(gpus * share) AS cards
    FROM (
        SELECT job_key, model, gpus, share, during FROM on_host
        UNION ALL
        SELECT job_key, model, gpus, share, lasted FROM elsewhere
    ) unwatched, unnest(during) piece
    WHERE gpus > 0.001
    GROUP BY job_key, model, piece
)
SELECT job_key, day::date, model, cluster, account, user_name,
    round(sum(cards * 1000 * date_part('epoch', upper(part) - lower(part)))), max(upper(part))
FROM piece JOIN job USING (job_key),
    generate_series(date_trunc('day', lower(piece)), upper(piece), '1 day') day,
    LATERAL (SELECT piece * tstzrange(day, day + interval '1 day') AS part) of_day
WHERE NOT isempty(part)
GROUP BY job_key, day, model, cluster, account, user_name;

INSERT INTO cache.booked_day (job_key, day, model, cluster, account, user_name, booked)
SELECT job_key, day, model, cluster, account, user_name, booked FROM booked_change WHERE booked > 0;
