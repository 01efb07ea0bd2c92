-- The arithmetic of the capacity rollups.

-- A stretch on whole seconds, so that the jitter between two readings of the clocks is no change.
CREATE OR REPLACE FUNCTION rules.seconds_between(since timestamptz, until timestamptz) RETURNS tstzrange
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT tstzrange(since::timestamptz(0), greatest(since, until)::timestamptz(0))
$$;

-- The times that are in one set and not in the other.
CREATE OR REPLACE FUNCTION rules.difference(these tstzmultirange, those tstzmultirange) RETURNS tstzmultirange
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT these + those - these * those
$$;

-- The last moment that is within a stretch.
CREATE OR REPLACE FUNCTION rules.last_moment(stretch tstzrange) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN upper_inc(stretch) THEN upper(stretch) ELSE upper(stretch) - interval '1 microsecond' END
$$;

-- Widens bounded times to the hours that they reach into.
CREATE OR REPLACE FUNCTION rules.whole_hours(times tstzmultirange) RETURNS tstzmultirange
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(range_agg(tstzrange(
        date_trunc('hour', lower(piece)), date_trunc('hour', rules.last_moment(piece)) + interval '1 hour')), '{}')
    FROM unnest(times) piece
$$;

-- The starts of the hours that a stretch reaches into.
CREATE OR REPLACE FUNCTION rules.hours_of(stretch tstzrange) RETURNS SETOF timestamptz
LANGUAGE sql STABLE PARALLEL SAFE ROWS 2 AS $$
    SELECT generate_series(date_trunc('hour', lower(stretch)), rules.last_moment(stretch), '1 hour')
$$;

CREATE OR REPLACE FUNCTION rules.hours(milliseconds bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT milliseconds / 3600000::float8
$$;

-- The key of a row of cache.usage_day, whose parts may be NULL or long.
CREATE OR REPLACE FUNCTION rules.usage_key(cluster text, account text, user_name text, model text) RETURNS uuid
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT md5(ROW(cluster, account, user_name, model)::text)::uuid
$$;

-- A sample at the edge of a job or a run stands for more time than there was. This scales it down.
CREATE OR REPLACE FUNCTION rules.sample_scale(sampled bigint, lasted bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT least(1, lasted::float8 / nullif(sampled, 0))
$$;

-- Slurm tells a batch script of its host's GPUs, so one that has Slurm's variables and none of those was given none.
-- A step says nothing of the kind: it may have been started with fewer GPUs than its job holds.
CREATE OR REPLACE FUNCTION rules.is_script_without_gpus(step text, env jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (step = 'batch' AND env ? 'SLURM_JOB_ID'
        AND NOT env ?| '{SLURM_JOB_GPUS,SLURM_GPUS_ON_NODE,ROCR_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES}') IS TRUE
$$;

-- A histogram of load is cumulative: element n is the time that was at most n sixteenths busy.
CREATE OR REPLACE FUNCTION rules.histogram(sixteenths integer, milliseconds bigint) RETURNS bigint[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT array_fill(0::bigint, ARRAY[sixteenths - 1]) || array_fill(milliseconds, ARRAY[17 - sixteenths])
$$;

CREATE OR REPLACE FUNCTION rules.busy_percentile(histogram bigint[], part float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN histogram[16] > 0
        THEN 6.25::float8 * (1 + width_bucket(ceil(part * histogram[16])::bigint - 1, histogram)) END
$$;

-- Adds one histogram to another, or with a sign of -1 takes it away. NULL is an empty one.
CREATE OR REPLACE FUNCTION rules.add_each(total bigint[], more bigint[], sign integer) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF more IS NULL OR total IS NULL AND sign = 1 THEN
        RETURN coalesce(total, more);
    END IF;
    FOR n IN 1..16 LOOP
        total[n] := coalesce(total[n], 0) + sign * more[n];
    END LOOP;
    RETURN total;
END $$;

CREATE OR REPLACE AGGREGATE rules.sum_each(histogram bigint[], sign integer)
    (SFUNC = rules.add_each, STYPE = bigint[]);

-- After a month of silence a host is taken to have left the fleet when it was last heard of.
CREATE OR REPLACE FUNCTION rules.is_retired(heard_at timestamptz) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT heard_at < now() - interval '30 days'
$$;

-- The time before which a window of samples must end to be counted. The times that are known are in whole seconds.
CREATE OR REPLACE FUNCTION rules.confirms_until(known tstzmultirange) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(upper(known), '-infinity') + interval '1 second'
$$;
