-- Nothing announces that a collector has stopped, so the time since a host was last heard of is added here.
CREATE OR REPLACE VIEW rules.silent_hour AS
WITH silent AS ( -- the cards that fell silent in each hour, and for how much of it they were still heard
    SELECT cluster, model, date_trunc('hour', upper(covered), 'UTC') AS hour, count(*) AS cards,
        sum(upper(covered) - date_trunc('hour', upper(covered), 'UTC')) AS heard
    FROM cache.coverage JOIN ledger.host USING (host_key) JOIN cache.host USING (host_key)
    JOIN ledger.run USING (host_key, run_id) JOIN cache.card USING (topology_key)
    WHERE rules.is_silent(upper(covered)) AND NOT rules.is_retired(read_at)
    GROUP BY cluster, model, hour
), hours AS (
    SELECT cluster, model, generate_series(min(hour), now(), '1 hour') AS hour FROM silent GROUP BY cluster, model
), missed AS (
    SELECT hour, cluster, model,
        least(now() - hour, '1 hour') * sum(cards) OVER so_far - coalesce(heard, '0') AS card_time
    FROM hours LEFT JOIN silent USING (cluster, model, hour)
    WINDOW so_far AS (PARTITION BY cluster, model ORDER BY hour)
)
SELECT hour, cluster, model, (1000 * date_part('epoch', card_time))::bigint AS no_data FROM missed;

CREATE OR REPLACE VIEW capacity_hourly AS
SELECT hour, cluster, model,
    rules.hours(coalesce(present, 0)) AS present_hours,
    rules.hours(coalesce(granted, 0)) AS granted_hours,
    rules.hours(coalesce(touched, 0)) AS touched_hours,
    CASE WHEN sampled > 0 THEN rules.hours(busy) END AS busy_hours,
    rules.hours(coalesce(heard.no_data, 0) + coalesce(silent.no_data, 0)) AS no_data_hours,
    rules.hours(coalesce(idle, 0)) AS idle_hours,
    rules.hours(coalesce(unused, 0)) AS unused_hours,
    rules.hours(coalesce(sampled, 0)) AS sampled_hours,
    rules.hours(coalesce(unknown_grant, 0)) AS unknown_grant_hours,
    rules.kwh(energy) AS energy_kwh,
    CASE WHEN energy > 0 THEN coalesce(rules.kwh(energy - job_energy), 0) END AS unheld_energy_kwh
FROM (SELECT * FROM cache.capacity_hour WHERE present + no_data > 0) heard
FULL JOIN rules.silent_hour silent USING (hour, cluster, model);

-- In these two views, GPUs that were granted and never touched need no sample to be known as not busy.
CREATE OR REPLACE VIEW usage_daily AS
SELECT day, cluster, account, user_name, model,
    rules.hours(granted + booked) AS granted_hours, rules.hours(touched) AS touched_hours,
    CASE WHEN sampled > 0 OR touched = 0 AND granted > 0 THEN rules.hours(busy) END AS busy_hours,
    rules.hours(no_data) AS no_data_hours,
    rules.hours(idle) AS idle_hours, rules.hours(unused) AS unused_hours, rules.hours(sampled) AS sampled_hours,
    rules.hours(unknown_grant) AS unknown_grant_hours, rules.hours(booked) AS scheduler_hours,
    rules.kwh(energy) AS energy_kwh
FROM cache.usage_day WHERE granted + touched + no_data + booked > 0;

CREATE OR REPLACE VIEW job_usage AS
SELECT job_id, job_key, model, rules.hours(granted + booked) AS granted_hours,
    rules.hours(touched) AS touched_hours,
    CASE WHEN sampled > 0 OR touched = 0 AND granted > 0 THEN rules.hours(busy) END AS busy_hours,
    rules.hours(no_data) AS no_data_hours, peak_vram_bytes,
    rules.hours(idle) AS idle_hours, rules.hours(unused) AS unused_hours, rules.hours(sampled) AS sampled_hours,
    rules.busy_percentile(histogram, 0.5) AS busy_p50_percent,
    rules.busy_percentile(histogram, 0.95) AS busy_p95_percent,
    cluster, account, user_name, job_name, started_at, CASE WHEN NOT is_open THEN last_seen_at END AS ended_at,
    last_hour, rules.hours(unknown_grant) AS unknown_grant_hours, rules.hours(booked) AS scheduler_hours,
    rules.kwh(energy) AS energy_kwh
FROM cache.job_usage JOIN cache.job USING (job_key) WHERE granted + touched + no_data + booked > 0;

DO $do$
DECLARE
    meanings constant text := $$
        hour: The start of the hour.
        day: The day, in UTC.
        present_hours: Card-hours for which the driver listed the cards, less the no_data_hours.
        granted_hours: Card-hours that a scheduler is known to have given to jobs. A partition counts as its share of \
            the card.
        touched_hours: Card-hours in which a process was alive that used the GPU, granted or not.
        busy_hours: The sampled card-hours, weighted by the busy percentage. NULL where nothing was sampled.
        no_data_hours: Card-hours for which the collector was not reporting or could not list processes, and the \
            unknown_grant_hours. They are part of no other column.
        unknown_grant_hours: The part of no_data_hours in which a collector watched, but a job held the host with an \
            unknown grant or use. GPUs that any job was granted or touched are not in it.
        scheduler_hours: The part of granted_hours that rests on the scheduler's word alone. No collector knew which \
            GPUs the job held then, so none of these hours is known to be idle.
        energy_kwh: What the cards drew in the time that was sampled; NULL if none told. A job has the part of the \
            GPUs that it held or used, also while they were idle.
        unheld_energy_kwh: The part of energy_kwh that is no job's.
        idle_hours: Card-hours granted and not touched.
        unused_hours: The idle hours of GPUs that their job never touched at all.
        sampled_hours: The card-hours that busy_hours rests on: of those present for the fleet, of those touched for \
            jobs.
        busy_p50_percent, busy_p95_percent: How busy its GPUs were at most, for that part of the time that it used \
            them; rounded up to a sixteenth.
        peak_vram_bytes: The most that the job's processes held on one GPU or partition in any sample.
        job_name, started_at, ended_at: As in jobs.
        last_hour: The start of the last hour in which it was counted.
    $$;
BEGIN
    CALL rules.describe('capacity_hourly',
        'What the fleet had and used, for each hour and model. A GPU that two jobs hold counts once.', meanings);
    CALL rules.describe('usage_daily',
        'What each user''s jobs held and used, for each day and model. A GPU that two jobs hold counts for both.',
        meanings);
    CALL rules.describe('job_usage', 'What each job held and used of each model, so far.', meanings);
END $do$;
