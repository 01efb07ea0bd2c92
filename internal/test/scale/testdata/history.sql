-- Gives loadMonth its past: fifty copies of each small job, at 14.3 hours from each other and longer as time goes on.
-- A copy takes every column that is not named here from its original.
SET LOCAL work_mem = '128MB';
SET LOCAL timezone = 'UTC';

CREATE TEMP TABLE copy ON COMMIT DROP AS
SELECT job_key AS original, md5(job_key::text || n)::uuid AS job_key, n, (row_number() OVER (ORDER BY n DESC, job_id) + 100000)::text AS job_id,
    'user' || person AS user_name, 'account' || person % 40 AS account, start AS started_at, start + hours * interval '1 hour' AS ended_at, hours
FROM cache.job, generate_series(1, 50) n,
    LATERAL (SELECT (job_id::integer * 31 + n * 7) % 400 AS person, 13 - n / 10.0 - job_id::integer % 7 / 7.0 AS hours) chosen,
    LATERAL (SELECT started_at - n * interval '14.3 hours' - job_id::integer % 61 * interval '1 minute' AS start) placed
WHERE job_id LIKE '8%';
ANALYZE copy;

CREATE TEMP TABLE patch ON COMMIT DROP AS
SELECT original, n, started_at, ended_at, hours, jsonb_build_object('job_key', job_key, 'job_id', job_id, 'user_name', user_name, 'account', account,
    'started_at', started_at, 'ended_at', ended_at, 'last_seen_at', ended_at, 'is_open', false, 'submitted_at', started_at) AS changes
FROM copy;
ANALYZE patch;

INSERT INTO cache.job SELECT new.* FROM patch JOIN cache.job old ON old.job_key = original, jsonb_populate_record(old, changes) new;
INSERT INTO cache.booking (job_key, is_waiting, asked_gpus, asked_nodes, time_limit_s, eligible_at, started_at)
SELECT copy.job_key, false, sum(cardinality(granted)), count(*), 86400, copy.started_at, copy.started_at
FROM copy JOIN cache.job_host old ON old.job_key = original GROUP BY copy.job_key, copy.started_at;
INSERT INTO cache.job_host SELECT new.* FROM patch JOIN cache.job_host old ON old.job_key = original, jsonb_populate_record(old, changes) new;
INSERT INTO cache.job_finding SELECT new.* FROM patch JOIN cache.job_finding old ON old.job_key = original, jsonb_populate_record(old, changes) new;
INSERT INTO cache.judgement
SELECT new.* FROM patch JOIN cache.judgement old ON old.job_key = original,
    jsonb_populate_record(old, changes || '{"had_ended": true}') new;
INSERT INTO cache.job_program SELECT new.* FROM patch JOIN cache.job_program old ON old.job_key = original, jsonb_populate_record(old, changes) new;
INSERT INTO cache.pace SELECT new.* FROM patch JOIN cache.pace old ON old.job_key = original, jsonb_populate_record(old, changes) new;

CREATE TEMP TABLE process_patch ON COMMIT DROP AS
SELECT process_key AS original, changes || jsonb_build_object('process_key', md5(process_key::text || n)::uuid, 'pid', pid + 20 * n,
    'group_key', NULL,
    'start_ticks', start_ticks - (100 * extract(epoch FROM old.started_at - patch.started_at))::bigint,
    'ended_ns', uptime_ns - (1e9 * extract(epoch FROM read_at - patch.ended_at))::bigint) AS changes
FROM patch JOIN cache.process old ON old.job_key = original JOIN ledger.process USING (process_key);
ANALYZE process_patch;

INSERT INTO ledger.process SELECT new.* FROM process_patch JOIN ledger.process old ON process_key = original, jsonb_populate_record(old, changes) new;
INSERT INTO cache.process SELECT new.* FROM process_patch JOIN cache.process old ON process_key = original, jsonb_populate_record(old, changes) new;
INSERT INTO ledger.mapped SELECT new.* FROM process_patch JOIN ledger.mapped old ON process_key = original, jsonb_populate_record(old, changes) new;

-- The rate at which each copy uses cards, and with it its hours.
CREATE TEMP TABLE rate ON COMMIT DROP AS
SELECT copy.*, model, histogram, peak_vram_bytes, cards, cards * touched / granted AS touched, cards * busy / granted AS busy
FROM copy JOIN cache.job_usage old ON old.job_key = original,
    LATERAL (
        SELECT sum(share) AS cards FROM cache.job_host h JOIN cache.gpu USING (topology_key) WHERE h.job_key = original AND node_id = ANY (h.granted)
    ) given;

INSERT INTO cache.job_usage (job_key, model, granted, touched, idle, unused, no_data, sampled, busy, histogram, peak_vram_bytes, last_hour)
SELECT job_key, model, ms * cards, ms * touched, ms * (cards - touched), ms * (cards - touched), 0, ms * touched, ms * busy,
    histogram, peak_vram_bytes, date_trunc('hour', ended_at)
FROM rate, LATERAL (SELECT hours * 3600000 AS ms) lasted;

CREATE TEMP TABLE part ON COMMIT DROP AS
SELECT hour, model, account, user_name, ms * cards AS granted, ms * touched AS touched, ms * (cards - touched) AS idle, ms * busy AS busy
FROM rate, rules.hours_of(tstzrange(started_at, ended_at)) hour,
    LATERAL (SELECT 1000 * date_part('epoch', least(ended_at, hour + interval '1 hour') - greatest(started_at, hour)) AS ms) lasted;

INSERT INTO cache.usage_day AS t
SELECT hour::date, md5(ROW('simulated', account, user_name, model)::text)::uuid, 'simulated', account, user_name, model,
    sum(granted), sum(touched), sum(idle), sum(idle), 0, sum(touched), sum(busy)
FROM part GROUP BY hour::date, account, user_name, model
ON CONFLICT (day, group_key) DO UPDATE SET granted = t.granted + excluded.granted, touched = t.touched + excluded.touched,
    idle = t.idle + excluded.idle, unused = t.unused + excluded.unused, sampled = t.sampled + excluded.sampled, busy = t.busy + excluded.busy;

INSERT INTO cache.capacity_hour
SELECT hour, 'simulated', model, cards * 3600000, coalesce(granted, 0), coalesce(touched, 0), coalesce(idle, 0), coalesce(idle, 0), 0,
    cards * 3600000, coalesce(busy, 0)
FROM (SELECT model, count(*) AS cards FROM gpus GROUP BY model) fleet
CROSS JOIN generate_series(date_trunc('hour', now()) - interval '30 days', (SELECT min(hour) FROM cache.capacity_hour), '1 hour') hour
LEFT JOIN (
    SELECT hour, model, sum(granted) AS granted, sum(touched) AS touched, sum(idle) AS idle, sum(busy) AS busy FROM part GROUP BY hour, model
) used USING (hour, model)
ON CONFLICT DO NOTHING;

INSERT INTO cache.kernel_day
SELECT day - ago, kernel_key, engine_id, cluster, jobs, calls * 24, total_ns * 24 FROM cache.kernel_day, generate_series(1, 29) ago
ON CONFLICT DO NOTHING;

-- Four earlier runs of each collector. On one host in twenty, an hour is missing after each.
INSERT INTO ledger.run
SELECT new.* FROM ledger.run old JOIN ledger.host USING (host_key), generate_series(1, 4) n,
    LATERAL (SELECT 3600e9 * (1 + (n - 1) * 179.75 + (host ~ '[02468]0$')::integer) AS ago_ns) ended,
    jsonb_populate_record(old, jsonb_build_object('run_id', md5(run_id::text || n)::uuid, 'uptime_ns', (uptime_ns - ago_ns)::bigint,
        'since_ns', (since_ns - 3600e9 * n * 179.75)::bigint,
        'read_at', read_at - ago_ns / 1e9 * interval '1 second', 'received_at', read_at - ago_ns / 1e9 * interval '1 second')) new;
