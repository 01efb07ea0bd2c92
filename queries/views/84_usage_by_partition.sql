-- The part of a job's scheduler_hours of one day that lies in a period. They are taken to be even over its run.
CREATE OR REPLACE FUNCTION rules.part_of_day(day date, ran tstzrange, period tstzrange) RETURNS float8
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        date_part('epoch', upper(that_day * period) - lower(that_day * period))
            / nullif(date_part('epoch', upper(that_day) - lower(that_day)), 0),
        0)
    FROM (
        SELECT ran * tstzrange(day::timestamp AT TIME ZONE 'UTC', (day + 1)::timestamp AT TIME ZONE 'UTC') AS that_day
    ) of_day
$$;

-- It runs as the owner, because it reads the private tables.
CREATE OR REPLACE FUNCTION public.usage_by_partition(since timestamptz, until timestamptz)
RETURNS TABLE (cluster text, account text, user_name text, partition text, model text, granted_hours float8,
    touched_hours float8, idle_hours float8, stalled_hours float8, no_data_hours float8, scheduler_hours float8,
    energy_kwh float8)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
#variable_conflict use_column
DECLARE
    first_hour constant timestamptz := date_trunc('hour', since - interval '1 microsecond') + interval '1 hour';
    period constant tstzrange := tstzrange(
        first_hour, greatest(first_hour, date_trunc('hour', until - interval '1 microsecond') + interval '1 hour'));
    -- A job's processes may be seen a little before the scheduler's clock says that it started.
    slack constant interval := '1 hour';
    on_members constant text := rules.on_members('public.usage_by_partition',
        format('SELECT * FROM public.usage_by_partition(%L, %L)', since, until));
BEGIN
    IF on_members IS NOT NULL THEN
        RETURN QUERY EXECUTE on_members;
        RETURN;
    END IF;

    RETURN QUERY
    WITH job AS MATERIALIZED (
        SELECT u.job_key, cluster, account, user_name, partition, model, started_at,
            granted, touched, idle, no_data, booked, energy,
            started_at >= lower(period) + slack AND last_hour < upper(period) AS is_within
        FROM cache.job_usage u JOIN cache.job USING (job_key)
        WHERE last_hour >= lower(period) AND started_at < upper(period) + slack
    ), part AS (
        -- A job within the period counts by its totals. Only one that reaches beyond it is read hour by hour.
        SELECT cluster, account, user_name, partition, model, granted, touched, idle, 0 AS stalled, no_data, booked,
            energy
        FROM job WHERE is_within
        UNION ALL
        SELECT cluster, account, user_name, partition, model, h.granted, h.touched, h.idle, 0, h.no_data, 0, h.energy
        FROM job, LATERAL (
            SELECT granted, touched, idle, no_data, energy FROM cache.hour
            WHERE job_key = job.job_key AND model = job.model AND hour >= lower(period) AND hour < upper(period)
            OFFSET 0 -- so that each job's hours are looked up in the index
        ) h
        WHERE NOT is_within
        UNION ALL
        SELECT job.cluster, job.account, job.user_name, partition, model, 0, 0, 0, 0, 0,
            round(b.booked * rules.part_of_day(day, ran, period))::bigint, 0
        FROM job JOIN cache.booked_day b USING (job_key, model), LATERAL (
            SELECT rules.seconds_between(started_at, last_seen_at) AS ran FROM rules.job j WHERE j.job_key = job.job_key
            OFFSET 0 -- so that it is looked up by its key
        ) lasted
        WHERE NOT is_within AND job.booked > 0
        UNION ALL
        SELECT j.cluster, account, user_name, partition, model, 0, 0, 0,
            round(1000 * share * date_part('epoch', upper(during * period) - lower(during * period)))::bigint, 0, 0, 0
        FROM public.job_stalls JOIN cache.job j USING (job_key) JOIN cache.gpu USING (topology_key, node_id)
        WHERE during && period
    )
    SELECT cluster, account, user_name, partition, model, rules.hours(sum(granted + booked)::bigint),
        rules.hours(sum(touched)::bigint), rules.hours(sum(idle)::bigint), rules.hours(sum(stalled)::bigint),
        rules.hours(sum(no_data)::bigint), rules.hours(sum(booked)::bigint), rules.kwh(sum(energy)::bigint)
    FROM part
    GROUP BY cluster, account, user_name, partition, model
    HAVING sum(granted + touched + no_data + booked) > 0;
END $$;
COMMENT ON FUNCTION public.usage_by_partition IS
    'What each user''s jobs held and used of each model in each of Slurm''s partitions, in the hours that start from '
    'since and before until. The columns are those of usage_daily and stalls_daily.';
