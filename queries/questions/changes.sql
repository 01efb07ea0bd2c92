-- What changed in the fleet's hardware between two dates?
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    NULL::text AS cluster               -- only this cluster
)
SELECT date_trunc('second', changed_at) AS changed_at, c.cluster, host, model, change, count(*) AS cards,
    CASE WHEN count(DISTINCT before) = 1 THEN min(before) ELSE '' END AS before,
    CASE WHEN count(DISTINCT after) = 1 THEN min(after) ELSE '' END AS after
FROM gpu_changes c, asked
WHERE changed_at >= since AND changed_at < until + 1 AND (asked.cluster IS NULL OR c.cluster = asked.cluster)
GROUP BY date_trunc('second', changed_at), c.cluster, host, model, change
ORDER BY changed_at DESC, c.cluster, host, model, change;
