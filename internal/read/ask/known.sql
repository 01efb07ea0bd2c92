-- The values that the fleet has for a parameter, so that a mistyped one is not answered with no rows.
SELECT DISTINCT value FROM (
    SELECT model FROM gpu_models WHERE $1 = 'model'
    UNION ALL
    SELECT processor FROM gpu_models WHERE $1 = 'isa'
    UNION ALL
    SELECT cluster FROM hosts WHERE $1 = 'cluster'
    UNION ALL
    -- The scheduler may know clusters and models that no collector does.
    SELECT CASE $1 WHEN 'cluster' THEN cluster ELSE model END FROM usage_daily
    WHERE $1 IN ('cluster', 'model') AND scheduler_hours > 0
    UNION ALL
    SELECT account FROM usage_daily WHERE $1 = 'account'
    UNION ALL
    SELECT user_name FROM usage_daily WHERE $1 = 'user'
    UNION ALL
    SELECT name FROM pg_timezone_names WHERE $1 = 'zone'
) known (value)
WHERE value IS NOT NULL
ORDER BY value
