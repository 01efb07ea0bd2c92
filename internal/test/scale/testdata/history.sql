-- Gives the fleet its past: 500 copies of each small job, at 17.5 hours from each other and longer as time goes on.
-- The sizes are true to life, and the amounts are only plausible.
SET LOCAL work_mem = '256MB';
SET LOCAL maintenance_work_mem = '1GB';
SET LOCAL timezone = 'UTC';

-- Adds a row to a table for each that "FROM target old" and the joins give. It takes the columns that are not named
-- in changes from old. The indexes are built afterwards, which is ten times as quick.
CREATE PROCEDURE pg_temp.multiply(target regclass, joins text, changes jsonb) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE pg_index SET indisready = false
    WHERE indrelid = target AND NOT EXISTS (SELECT FROM pg_partition_tree(target) WHERE NOT isleaf);
    EXECUTE format('INSERT INTO %1$s SELECT %2$s FROM %1$s old %3$s', target, (
        SELECT string_agg(coalesce(changes ->> attname, format('old.%I', attname)), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = target AND attnum > 0 AND NOT attisdropped), joins);
    IF EXISTS (SELECT FROM pg_index WHERE indrelid = target AND NOT indisready) THEN
        EXECUTE format('REINDEX TABLE %s', target);
    END IF;
END $$;

CREATE TEMP TABLE copy ON COMMIT DROP AS
SELECT job_key AS original, md5(job_key::text || n)::uuid AS job_key, n,
    (row_number() OVER (ORDER BY n DESC, job_id) + 1000000)::text AS job_id,
    'user' || person AS user_name, 'account' || person % 40 AS account, started_at - start AS age,
    start AS started_at, start + hours * interval '1 hour' AS ended_at, hours
FROM cache.job, generate_series(1, 500) n,
    LATERAL (
        SELECT (job_id::integer * 31 + n * 7) % 400 AS person, 16 - n / 100.0 - job_id::integer % 7 / 7.0 AS hours
    ) chosen,
    LATERAL (
        SELECT started_at - n * interval '17.5 hours' - job_id::integer % 61 * interval '1 minute' AS start
    ) placed
WHERE job_id LIKE '8%'
ORDER BY n DESC;
ANALYZE copy;

CREATE TEMP TABLE process_copy ON COMMIT DROP AS
SELECT p.process_key AS original, md5(p.process_key::text || n)::uuid AS process_key, pid + 20 * n AS pid,
    start_ticks - (100 * date_part('epoch', age))::bigint AS start_ticks,
    uptime_ns - (1e9 * date_part('epoch', read_at - copy.ended_at))::bigint AS ended_ns,
    copy.job_key, copy.job_id, copy.user_name, copy.account, copy.started_at, copy.ended_at
FROM copy JOIN cache.process c ON c.job_key = copy.original JOIN ledger.process p USING (process_key);
ANALYZE process_copy;

-- The rate at which each copy uses cards, and with it its hours.
CREATE TEMP TABLE rate ON COMMIT DROP AS
WITH given AS MATERIALIZED (
    SELECT job_key, sum(share) AS cards FROM cache.job_host h JOIN cache.gpu USING (topology_key)
    WHERE node_id = ANY (h.granted) GROUP BY job_key
)
SELECT copy.*, model, histogram, peak_vram_bytes, (hours * 3600000 * cards)::bigint AS granted,
    (hours * 3600000 * cards * touched / granted)::bigint AS touched,
    (hours * 3600000 * cards * busy / granted)::bigint AS busy
FROM cache.job_usage old JOIN given USING (job_key) JOIN copy ON original = old.job_key;

DO $$
DECLARE
    of_job constant text := 'JOIN copy ON old.job_key = original';
    job constant jsonb := '{"job_key": "copy.job_key", "job_id": "copy.job_id", "user_name": "copy.user_name",
        "account": "copy.account", "submitted_at": "copy.started_at", "started_at": "copy.started_at",
        "ended_at": "copy.ended_at", "last_seen_at": "copy.ended_at", "is_open": "false", "had_ended": "true"}';
    of_process constant text := 'JOIN process_copy copy ON old.process_key = original';
    process constant jsonb := job || '{"process_key": "copy.process_key", "pid": "copy.pid", "group_key": "NULL",
        "start_ticks": "copy.start_ticks", "ended_ns": "copy.ended_ns"}';
    name regclass;
BEGIN
    -- The hourly tables are partitioned, and get only the last five weeks.
    CREATE TEMP TABLE hour_copy ON COMMIT DROP AS
    SELECT host_key, old.hour AS original_hour, holder AS original_holder, model, copy.job_key, new.hour
    FROM (SELECT DISTINCT ON (job_key) * FROM cache.hour ORDER BY job_key, granted DESC) old
    JOIN copy ON old.job_key = original AND n <= 48,
        rules.hours_of(tstzrange(started_at, ended_at)) new (hour)
    ORDER BY host_key, new.hour;
    FOREACH name IN ARRAY '{cache.card_hour,cache.hour}'::regclass[] LOOP
        CALL pg_temp.multiply(name,
            'JOIN hour_copy copy ON (old.host_key, old.hour, old.holder, old.model)
                = (copy.host_key, original_hour, original_holder, copy.model)',
            '{"hour": "copy.hour", "holder": "copy.job_key", "job_key": "copy.job_key"}');
    END LOOP;

    FOREACH name IN ARRAY '{cache.job,cache.job_host,cache.job_finding,cache.judgement,cache.job_program,cache.pace,
        cache.stall_cursor}'::regclass[]
    LOOP
        CALL pg_temp.multiply(name, of_job, job);
    END LOOP;
    CALL pg_temp.multiply('ledger.job_finding_seen', of_job, job || '{"first_seen_at": "copy.started_at"}');
    CALL pg_temp.multiply('cache.job_kernels', of_job, job || '{"day": "copy.ended_at", "sums": "sums[:2]"}');
    CALL pg_temp.multiply('cache.stretch', 'JOIN copy ON owner_key = original', job || '{"owner_key": "copy.job_key",
        "holder": "copy.job_key", "during": "tstzrange(copy.started_at, copy.ended_at)"}');

    FOREACH name IN ARRAY '{ledger.process,cache.process,ledger.mapped}'::regclass[] LOOP
        CALL pg_temp.multiply(name, of_process, process);
    END LOOP;
    CALL pg_temp.multiply('ledger.kernel_totals', of_process, process || '{"totals": "''{}''"}');

    CALL pg_temp.multiply('cache.kernel_day',
        ', generate_series(1, 364) ago WHERE day = (SELECT max(day) FROM cache.kernel_day) ORDER BY ago DESC',
        '{"day": "day - ago - 1", "calls": "calls * 24", "total_ns": "total_ns * 24"}');
END $$;

INSERT INTO cache.booking (job_key, is_waiting, asked_gpus, asked_nodes, time_limit_s, eligible_at, started_at)
SELECT copy.job_key, false, cardinality(granted), 1, 86400, copy.started_at, copy.started_at
FROM copy JOIN cache.job_host old ON old.job_key = original;

INSERT INTO cache.job_usage (
    job_key, model, granted, touched, idle, unused, no_data, sampled, busy, histogram, peak_vram_bytes, last_hour)
SELECT job_key, model, granted, touched, granted - touched, granted - touched, 0, touched, busy,
    histogram, peak_vram_bytes, date_trunc('hour', ended_at)
FROM rate;

INSERT INTO cache.usage_day
SELECT started_at::date, rules.usage_key('simulated', account, user_name, model),
    'simulated', account, user_name, model,
    sum(granted), sum(touched), sum(granted - touched), sum(granted - touched), 0, sum(touched), sum(busy)
FROM rate GROUP BY started_at::date, account, user_name, model
ORDER BY started_at::date
ON CONFLICT DO NOTHING;

INSERT INTO cache.capacity_hour
SELECT hour, 'simulated', model, present, granted, touched, granted - touched, granted - touched, 0, present, busy
FROM (SELECT model, count(*) * 3600000 AS present FROM gpus GROUP BY model) fleet
JOIN (
    SELECT model, sum(granted) / 8760 AS granted, sum(touched) / 8760 AS touched, sum(busy) / 8760 AS busy
    FROM rate GROUP BY model
) used USING (model)
CROSS JOIN generate_series(
    date_trunc('hour', now()) - interval '365 days', (SELECT min(hour) FROM cache.capacity_hour), '1 hour') hour
ON CONFLICT DO NOTHING;

-- Twelve earlier runs of each collector. On one host in twenty, an hour is missing after each.
INSERT INTO ledger.run
SELECT new.* FROM ledger.run old JOIN ledger.host USING (host_key), generate_series(1, 12) n,
    LATERAL (SELECT 3600e9 * (1 + (n - 1) * 730 + (host ~ '[02468]0$')::integer) AS ago_ns) ended,
    LATERAL (SELECT read_at - ago_ns / 1e9 * interval '1 second' AS at) heard,
    jsonb_populate_record(old, jsonb_build_object('run_id', md5(run_id::text || n)::uuid,
        'uptime_ns', (uptime_ns - ago_ns)::bigint, 'since_ns', (since_ns - 3600e9 * n * 730)::bigint,
        'seq', 0, 'read_at', at, 'host_read_at', at, 'received_at', at, 'first_received_at', at)) new
WHERE host LIKE 'node%';

UPDATE cache.coverage c
SET covered = (SELECT range_agg(rules.seconds_between(started_at, read_at)) FROM rules.run WHERE host_key = c.host_key);
