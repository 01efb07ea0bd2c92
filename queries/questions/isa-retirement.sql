-- Who breaks if an ISA is retired?
-- Of the jobs that ran on it, one breaks if its own GPU code loads on no ISA that the fleet would keep.
-- It is unknown where no such code was read, as with a program that compiles its kernels as it runs.
WITH asked AS NOT MATERIALIZED (SELECT
    NULL::text AS isa,                  -- such as gfx90a; without it, each in turn
    (current_date - 90)::date AS since, -- jobs that ran on this day or later
    current_date::date AS until,        -- and started on this day or earlier
    50::integer AS top,                 -- how many rows
    NULL::text AS cluster               -- only this cluster's jobs and ISAs
), kept AS MATERIALIZED ( -- worked out once, and not for each job
    SELECT model, processor AS isa, array_remove(ARRAY(
        SELECT DISTINCT processor FROM fleet_gpus f, asked WHERE asked.cluster IS NULL OR f.cluster = asked.cluster
    ), processor) AS others
    FROM gpu_models
), job AS (
    SELECT kept.isa, account, user_name, min(greatest(granted_hours, touched_hours)) AS hours,
        bool_and(loads_on && others) AS moves, min(path) FILTER (WHERE NOT loads_on && others) AS program
    FROM job_usage u JOIN kept USING (model) LEFT JOIN job_programs USING (job_key), asked
    WHERE last_hour >= since AND started_at < until + 1 AND granted_hours + touched_hours > 0
      AND (ended_at >= since - 1 OR ended_at IS NULL) -- which an index finds
      AND (asked.isa IS NULL OR kept.isa = asked.isa)
      AND (asked.cluster IS NULL OR u.cluster = asked.cluster)
    GROUP BY job_key, model, kept.isa, account, user_name
)
SELECT isa, account, user_name, count(*) FILTER (WHERE NOT moves) AS breaks, count(*) FILTER (WHERE moves) AS moves,
    count(*) FILTER (WHERE moves IS NULL) AS unknown, round(sum(hours)::numeric, 1) AS gpu_hours,
    coalesce(min(program), '') AS rebuild
FROM job
GROUP BY isa, account, user_name
ORDER BY breaks DESC, gpu_hours DESC, isa, account, user_name
LIMIT (SELECT top FROM asked);
