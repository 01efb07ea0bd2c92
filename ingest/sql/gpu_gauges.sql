-- As gauges.sql. Every state has its series, so that none free is a 0 and not a gap.
WITH counted AS MATERIALIZED ( -- so that the view is read once
    SELECT cluster, model, state, count(*) AS gpus FROM gpu_occupancy GROUP BY cluster, model, state
)
SELECT 'gpus', ARRAY[cluster, model, state], coalesce(gpus, 0)::float8
FROM (SELECT DISTINCT cluster, model FROM counted) kinds
CROSS JOIN unnest('{used,granted,free,drained,not_offered,unknown}'::text[]) state
LEFT JOIN counted USING (cluster, model, state)
