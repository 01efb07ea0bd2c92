-- Which jobs on whole cards would fit a partition?
-- A busy percentage says how often the card worked and not how many CUs, so try one job before dividing any card.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- jobs that ran on this day or later
    current_date::date AS until,        -- and started on this day or earlier
    20::integer AS top,                 -- how many rows
    NULL::text AS model,                -- only this model
    NULL::text AS cluster               -- only this cluster
)
SELECT (SELECT label FROM jobs WHERE job_key = f.job_key) AS job_id, job_name, user_name, f.model,
    round((peak_vram_bytes / 2 ^ 30)::numeric, 1) AS peak_vram_gib,
    busy_p95_percent, '1/' || partitions AS fits, round(freed_hours::numeric, 1) AS freed_hours
FROM job_partition_fit f, asked
WHERE last_hour >= since AND started_at < until + 1
  AND (asked.model IS NULL OR f.model = asked.model)
  AND (asked.cluster IS NULL OR f.cluster = asked.cluster)
ORDER BY f.freed_hours DESC, f.job_id
LIMIT (SELECT top FROM asked);
