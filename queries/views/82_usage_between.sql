-- It runs as the owner, because it reads the private tables.
CREATE OR REPLACE FUNCTION public.usage_between(since timestamptz, until timestamptz)
RETURNS TABLE (cluster text, account text, user_name text, model text, granted_hours float8, touched_hours float8,
    busy_hours float8, idle_hours float8, no_data_hours float8)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
#variable_conflict use_column
DECLARE
    -- The whole days come from their totals, and only the hours before and after them are read one by one.
    days_from constant timestamptz :=
        least(date_trunc('day', since - interval '1 microsecond') + interval '1 day', until);
    days_until constant timestamptz := greatest(date_trunc('day', until), days_from);
    on_members constant text := rules.on_members('public.usage_between',
        format('SELECT * FROM public.usage_between(%L, %L)', since, until));
BEGIN
    IF on_members IS NOT NULL THEN
        RETURN QUERY EXECUTE on_members;
        RETURN;
    END IF;

    RETURN QUERY
    SELECT cluster, account, user_name, model, rules.hours(sum(granted)::bigint), rules.hours(sum(touched)::bigint),
        CASE WHEN sum(sampled) > 0 OR sum(touched) = 0 AND sum(granted) > 0 THEN rules.hours(sum(busy)::bigint) END,
        rules.hours(sum(idle)::bigint), rules.hours(sum(no_data)::bigint)
    FROM (
        SELECT cluster, account, user_name, model, granted, touched, idle, no_data, sampled, busy
        FROM cache.usage_day
        WHERE days_from < days_until AND day >= days_from::date AND day < days_until::date
        UNION ALL
        SELECT cluster, account, user_name, model, granted, touched, idle, no_data, sampled,
            round(busy * rules.sample_scale(sampled, touched))::bigint
        FROM (VALUES (since, days_from), (days_until, until)) edge (from_hour, until_hour)
        CROSS JOIN ledger.host h
        CROSS JOIN LATERAL (
            SELECT * FROM cache.hour
            WHERE host_key = h.host_key AND hour >= from_hour AND hour < until_hour AND job_key IS NOT NULL
            OFFSET 0 -- so that each host's hours are looked up in the index
        ) stored
    ) parts
    GROUP BY cluster, account, user_name, model
    HAVING sum(granted + touched + no_data) > 0;
END $$;
COMMENT ON FUNCTION public.usage_between IS
    'What each user''s jobs held and used of each model, in the hours that start from since and before until. '
    'The columns are those of usage_daily, but they leave out its scheduler_hours.';
