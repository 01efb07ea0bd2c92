-- A job's hours over time, for questions about a period that begins while it runs.

CREATE OR REPLACE VIEW job_usage_hourly AS
SELECT job_id, job_key, h.cluster, host, host_key, hour, model,
    rules.hours(granted) AS granted_hours, rules.hours(touched) AS touched_hours,
    CASE WHEN sampled > 0 OR touched = 0 AND granted > 0 THEN scale * rules.hours(busy) END AS busy_hours,
    rules.hours(no_data) AS no_data_hours, rules.hours(idle) AS idle_hours, rules.hours(unused) AS unused_hours,
    scale * rules.hours(sampled) AS sampled_hours, rules.hours(unknown_grant) AS unknown_grant_hours,
    rules.kwh(energy) AS energy_kwh
FROM cache.hour JOIN cache.job USING (job_key) JOIN ledger.host h USING (host_key)
CROSS JOIN LATERAL (SELECT rules.sample_scale(sampled, touched) AS scale) scaled;

CREATE OR REPLACE VIEW job_usage_daily AS
SELECT job_id, job_key, cluster, day, model, granted_hours, touched_hours, busy_hours, no_data_hours, idle_hours,
    unused_hours, sampled_hours, scheduler_hours, energy_kwh
FROM cache.job j CROSS JOIN LATERAL (
    -- A sum of floats depends on the order of its rows, and one of numerics does not.
    SELECT day, model, sum(granted::numeric)::float8 AS granted_hours, sum(touched::numeric)::float8 AS touched_hours,
        sum(busy::numeric)::float8 AS busy_hours, sum(no_data::numeric)::float8 AS no_data_hours,
        sum(idle::numeric)::float8 AS idle_hours, sum(unused::numeric)::float8 AS unused_hours,
        sum(sampled::numeric)::float8 AS sampled_hours, sum(booked::numeric)::float8 AS scheduler_hours,
        sum(energy::numeric)::float8 AS energy_kwh
    FROM (
        SELECT (hour AT TIME ZONE 'UTC')::date, model, granted_hours, touched_hours, busy_hours, no_data_hours,
            idle_hours, unused_hours, sampled_hours, 0, energy_kwh
        FROM job_usage_hourly WHERE job_key = j.job_key
        UNION ALL
        SELECT day, model, rules.hours(booked), 0, NULL, 0, 0, 0, 0, rules.hours(booked), NULL
        FROM cache.booked_day WHERE job_key = j.job_key
    ) part (day, model, granted, touched, busy, no_data, idle, unused, sampled, booked, energy)
    GROUP BY day, model
) daily;

CREATE OR REPLACE VIEW stalls_daily AS
SELECT day::date, j.job_id, j.job_key, j.cluster, account, user_name, model,
    sum(share * date_part('epoch', upper(part) - lower(part)) / 3600) AS stalled_hours
FROM job_stalls s
JOIN cache.job j USING (job_key)
JOIN cache.gpu USING (topology_key, node_id)
CROSS JOIN generate_series(
    date_trunc('day', s.started_at AT TIME ZONE 'UTC'), s.ended_at AT TIME ZONE 'UTC', '1 day') day
CROSS JOIN LATERAL (
    SELECT during * tstzrange(day AT TIME ZONE 'UTC', (day + interval '1 day') AT TIME ZONE 'UTC') AS part
) of_day
WHERE upper(part) > lower(part)
GROUP BY day, j.job_id, j.job_key, j.cluster, account, user_name, model;

DO $do$
DECLARE
    meanings constant text := $$
        hour: The start of the hour.
        day: The day, in UTC.
        granted_hours, touched_hours, busy_hours, no_data_hours: As in job_usage.
        idle_hours, unused_hours, sampled_hours, unknown_grant_hours, scheduler_hours, energy_kwh: As in job_usage.
        stalled_hours: The card-hours of its job_stalls. They are touched hours, so none of them is an idle hour.
    $$;
BEGIN
    CALL rules.describe('job_usage_hourly', 'job_usage, for each host and hour. Filter it by job.', meanings);
    CALL rules.describe('job_usage_daily',
        'job_usage, for each day. Unlike job_usage_hourly, it has the scheduler''s hours. Filter it by job.', meanings);
    CALL rules.describe('stalls_daily',
        'For how long each job held memory on GPUs that did no work, for each day and model.', meanings);
END $do$;
