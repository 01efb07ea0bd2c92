-- Sums the amounts into new hours, and replaces the stored hours that differ.
-- Reads:  slice, amount, stretch, hour_change, cache.hour
-- Writes: hour_change, amount, cache.hour
INSERT INTO hour_change (
    sign, host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    unknown_grant, sampled, busy, histogram, peak_vram_bytes, energy, windows, counted_until)
SELECT -1, old.host_key, old.hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused,
    no_data, unknown_grant, sampled, busy, histogram, peak_vram_bytes, energy, old.windows, old.counted_until
FROM slice, LATERAL (
    SELECT * FROM cache.hour WHERE (host_key, hour) = (slice.host_key, slice.hour)
    OFFSET 0 -- so that each hour is looked up, and the host's others are not read
) old;

-- What earlier samples gave is kept, unless the hour's samples are counted again.
INSERT INTO amount (host_key, hour, holder, model, measure, amount, histogram)
SELECT host_key, hour, holder, model, measure, amount, kept.histogram
FROM hour_change old JOIN slice USING (host_key, hour), LATERAL (VALUES
    ('sampled', sampled, old.histogram),
    ('busy', busy, NULL),
    ('energy', energy, NULL),
    ('peak_vram_bytes', peak_vram_bytes, NULL)) kept (measure, amount, histogram)
WHERE count_after IS DISTINCT FROM '-infinity' AND NOT isempty(known);

INSERT INTO hour_change (
    sign, host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    unknown_grant, sampled, busy, histogram, peak_vram_bytes, energy, windows, counted_until)
WITH new AS (
    SELECT host_key, hour, holder, model,
        coalesce(sum(amount) FILTER (WHERE measure = 'present'), 0) AS present,
        coalesce(sum(amount) FILTER (WHERE measure = 'granted'), 0) AS granted,
        coalesce(sum(amount) FILTER (WHERE measure = 'touched'), 0) AS touched,
        coalesce(sum(amount) FILTER (WHERE measure = 'idle'), 0) AS idle,
        coalesce(sum(amount) FILTER (WHERE measure = 'unused'), 0) AS unused,
        coalesce(sum(amount) FILTER (WHERE measure = 'no_data'), 0) AS no_data,
        coalesce(sum(amount) FILTER (WHERE measure = 'unknown_grant'), 0) AS unknown_grant,
        coalesce(sum(amount) FILTER (WHERE measure = 'sampled'), 0) AS sampled,
        coalesce(sum(amount) FILTER (WHERE measure = 'busy'), 0) AS busy,
        coalesce(sum(amount) FILTER (WHERE measure = 'energy'), 0) AS energy,
        rules.sum_each(histogram, 1) FILTER (WHERE histogram IS NOT NULL) AS histogram,
        max(amount) FILTER (WHERE measure = 'peak_vram_bytes') AS peak_vram_bytes
    FROM amount
    GROUP BY host_key, hour, holder, model
    HAVING bool_or(measure IN ('present', 'granted', 'touched', 'no_data', 'unknown_grant'))
)
-- The time in which nobody knows who held a GPU moves from present to no data.
SELECT 1, host_key, hour, holder, model, job_key, account, user_name, greatest(present - unknown_grant, 0),
    granted, touched, idle, unused, no_data + unknown_grant, unknown_grant,
    sampled, busy, histogram, peak_vram_bytes, energy, coalesce(windows, 0), counted_until
FROM new
JOIN slice USING (host_key, hour)
LEFT JOIN LATERAL (
    -- Where an id was used twice, the hour goes to the job that was there.
    SELECT owner_key AS job_key, account, user_name FROM stretch
    WHERE host_key = new.host_key AND holder = new.holder AND during && known LIMIT 1
) job ON true;

WITH gone AS (
    SELECT host_key, hour, holder, model FROM hour_change GROUP BY host_key, hour, holder, model HAVING max(sign) < 0
)
DELETE FROM cache.hour
-- As arrays, the keys are looked up in the index. A join alone could scan all hours.
WHERE host_key = ANY (ARRAY(SELECT host_key FROM gone)) AND hour = ANY (ARRAY(SELECT hour FROM gone))
  AND hour >= (SELECT min(hour) FROM gone) AND (host_key, hour, holder, model) IN (TABLE gone);

INSERT INTO cache.hour AS old (
    host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    unknown_grant, sampled, busy, histogram, peak_vram_bytes, energy, windows, counted_until)
SELECT host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    unknown_grant, sampled, busy, histogram, peak_vram_bytes, energy, windows, counted_until
FROM hour_change WHERE sign > 0
ON CONFLICT (host_key, hour, holder, model) DO UPDATE
SET job_key = excluded.job_key, account = excluded.account, user_name = excluded.user_name,
    present = excluded.present, granted = excluded.granted, touched = excluded.touched, idle = excluded.idle,
    unused = excluded.unused, no_data = excluded.no_data, unknown_grant = excluded.unknown_grant,
    sampled = excluded.sampled, busy = excluded.busy,
    histogram = excluded.histogram, peak_vram_bytes = excluded.peak_vram_bytes, energy = excluded.energy,
    windows = excluded.windows, counted_until = excluded.counted_until
WHERE old IS DISTINCT FROM excluded;
