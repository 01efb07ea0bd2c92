-- # Cluster
SELECT DISTINCT cluster FROM hosts ORDER BY cluster;

-- # Model
SELECT DISTINCT model FROM capacity_hourly ORDER BY model;

-- # Now
-- The cards that count as capacity, as their hosts last reported them. An MI250X is two.
SELECT count(*) AS "Cards", count(DISTINCT host_key) AS "Hosts"
FROM fleet_gpus
WHERE cluster = ANY (@clusters) AND model = ANY (@models);

-- # In this period
-- Granted and touched are parts of the card-hours present, and busy of those sampled.
SELECT sum(granted_hours) / nullif(sum(present_hours), 0) AS "Granted",
    sum(touched_hours) / nullif(sum(present_hours), 0) AS "Touched",
    sum(busy_hours) / nullif(sum(sampled_hours), 0) AS "Busy",
    sum(idle_hours) / nullif(sum(granted_hours), 0) AS "Of granted, not touched"
FROM capacity_hourly
WHERE $__timeFilter(hour) AND cluster = ANY (@clusters) AND model = ANY (@models);

-- # Cards
-- The mean of each step's whole hours. Cards whose collector was silent count only as no data.
SELECT $__timeGroupAlias(hour, $__interval, NULL), sum(present_hours) / count(DISTINCT hour) AS present,
    sum(granted_hours) / count(DISTINCT hour) AS granted, sum(touched_hours) / count(DISTINCT hour) AS touched,
    sum(busy_hours) / count(DISTINCT hour) AS busy, sum(no_data_hours) / count(DISTINCT hour) AS "no data"
FROM capacity_hourly
WHERE $__timeFilter(hour) AND hour <= now() - interval '1 hour'
    AND cluster = ANY (@clusters) AND model = ANY (@models)
GROUP BY time ORDER BY time;

-- # Granted, by model
-- The part of the card-hours present that jobs held.
SELECT $__timeGroupAlias(hour, $__interval, NULL), model AS metric,
    sum(granted_hours) / nullif(sum(present_hours), 0) AS value
FROM capacity_hourly
WHERE $__timeFilter(hour) AND cluster = ANY (@clusters) AND model = ANY (@models)
GROUP BY time, model ORDER BY time, model;

-- # Inventory
-- Cards by model and partition mode.
SELECT model, processor AS isa, compute_partition AS mode, count(*) AS cards,
    sum(partitions) AS partitions, sum(vram_bytes) AS vram_bytes
FROM fleet_gpus
WHERE cluster = ANY (@clusters) AND model = ANY (@models)
GROUP BY model, processor, compute_partition ORDER BY cards DESC, model, mode;

-- # Card-hours by user
-- In this period. Idle hours were granted and not touched.
SELECT account, user_name, sum(granted_hours) AS granted, sum(touched_hours) AS touched, sum(busy_hours) AS busy,
    sum(idle_hours) AS idle, sum(no_data_hours) AS no_data
FROM usage_between($__timeFrom(), $__timeTo())
WHERE cluster = ANY (@clusters) AND model = ANY (@models)
GROUP BY account, user_name ORDER BY granted DESC LIMIT 100;

-- # Jobs that left the most idle
-- Card-hours of the jobs that started in this period.
SELECT (SELECT label FROM jobs j WHERE j.job_key = job_usage.job_key) AS job_id, job_key, job_name, user_name,
    sum(granted_hours) AS granted, sum(idle_hours) AS idle
FROM job_usage
WHERE $__timeFilter(started_at) AND idle_hours > 0 AND cluster = ANY (@clusters) AND model = ANY (@models)
GROUP BY job_id, job_key, job_name, user_name ORDER BY idle DESC LIMIT 50;
