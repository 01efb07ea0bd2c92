-- A GPU that was not seen in use is known to be unused only while a collector ran, and could list the processes.

-- Whether the host's collector failed to list them at any time between two moments.
CREATE OR REPLACE FUNCTION rules.was_blind(on_host uuid, since timestamptz, until timestamptz) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT EXISTS (
        SELECT FROM public.source_failures
        WHERE host_key = on_host AND is_blind AND started_at <= until AND (is_open OR known_until > since))
$$;

-- For how long a collector ran on the host between two moments.
CREATE OR REPLACE FUNCTION rules.time_watched(on_host uuid, since timestamptz, until timestamptz) RETURNS interval
LANGUAGE sql STABLE STRICT PARALLEL SAFE AS $$
    SELECT coalesce(sum(upper(piece) - lower(piece)), '0')
    FROM unnest((
        SELECT range_agg(tstzrange(greatest(started_at, since), least(read_at, until)))
        FROM rules.run
        WHERE host_key = on_host AND greatest(started_at, since) < least(read_at, until)
    )) piece
$$;

-- Whether it saw all of that time. A run counts for a second more at each end, because the refresh notices
-- new coverage in whole seconds.
CREATE OR REPLACE FUNCTION rules.saw_all(on_host uuid, since timestamptz, until timestamptz) RETURNS boolean
LANGUAGE sql STABLE STRICT PARALLEL SAFE AS $$
    SELECT coalesce(
            range_agg(tstzrange(started_at - interval '1 second', read_at + interval '1 second'))
                @> tstzrange(since, greatest(since, until), '[]'),
            false)
        AND NOT rules.was_blind(on_host, since, until)
    FROM rules.run
    WHERE host_key = on_host AND started_at <= read_at
$$;

-- The probe or a trace can show work that was over between two of the collector's readings.
CREATE OR REPLACE FUNCTION rules.has_kernels(process uuid) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT EXISTS (SELECT FROM ledger.kernel_totals WHERE process_key = process)
$$;
