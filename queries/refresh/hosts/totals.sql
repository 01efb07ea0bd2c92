-- Adds the change to the totals, so that no total is ever summed again.
-- Each worker locks their tables and rows in the same order.
-- Reads:  hour_change, total_change, ledger.host, cache.hour
-- Writes: total_change, cache.capacity_hour, cache.usage_day, cache.job_usage
INSERT INTO total_change (
    hour, cluster, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    unknown_grant, sampled, busy, histogram, peak_vram_bytes, energy)
SELECT hour, cluster, model, job_key, account, user_name,
    sum(sign * present), sum(sign * granted), sum(sign * touched), sum(sign * idle), sum(sign * unused),
    sum(sign * no_data), sum(sign * unknown_grant),
    sum(sign * counted_sampled), sum(sign * least(round(scale * busy), counted_sampled)),
    rules.sum_each(histogram, sign), max(peak_vram_bytes) FILTER (WHERE sign > 0), sum(sign * energy)
FROM hour_change JOIN ledger.host USING (host_key), LATERAL (
    -- A host's samples take in the GPUs whose holder is unknown. Nothing was seen on those, so they did no work.
    SELECT greatest(present, touched) AS known, CASE WHEN job_key IS NULL THEN unknown_grant ELSE 0 END AS left_out
) times, LATERAL (
    SELECT rules.sample_scale(sampled, known + left_out) AS scale,
        1 - left_out::float8 / greatest(known + left_out, 1) AS known_part
) scaled, round(scale * sampled * known_part) counted_sampled
GROUP BY hour, cluster, model, job_key, account, user_name;

INSERT INTO cache.capacity_hour AS old (
    hour, cluster, model, present, granted, touched, idle, unused, no_data, unknown_grant, sampled, busy,
    energy, job_energy)
SELECT hour, cluster, model, present, granted, touched, idle, unused, no_data, unknown_grant, sampled, busy,
    energy, job_energy
FROM (
    SELECT *, sum(energy) OVER (PARTITION BY hour, cluster, model) - energy AS job_energy FROM total_change
) with_jobs
WHERE job_key IS NULL
ORDER BY hour, cluster, model
ON CONFLICT (hour, cluster, model) DO UPDATE
SET present = old.present + excluded.present,
    granted = old.granted + excluded.granted, touched = old.touched + excluded.touched,
    idle = old.idle + excluded.idle, unused = old.unused + excluded.unused, no_data = old.no_data + excluded.no_data,
    unknown_grant = old.unknown_grant + excluded.unknown_grant,
    sampled = old.sampled + excluded.sampled, busy = old.busy + excluded.busy,
    energy = old.energy + excluded.energy, job_energy = old.job_energy + excluded.job_energy;

INSERT INTO cache.usage_day AS old (
    day, group_key, cluster, account, user_name, model, granted, touched, idle, unused, no_data, unknown_grant,
    sampled, busy, energy)
SELECT hour::date AS day, rules.usage_key(cluster, account, user_name, model) AS group_key,
    cluster, account, user_name, model,
    sum(granted), sum(touched), sum(idle), sum(unused), sum(no_data), sum(unknown_grant), sum(sampled), sum(busy),
    sum(energy)
FROM total_change WHERE job_key IS NOT NULL
GROUP BY hour::date, cluster, account, user_name, model
ORDER BY day, group_key
ON CONFLICT (day, group_key) DO UPDATE
SET granted = old.granted + excluded.granted, touched = old.touched + excluded.touched,
    idle = old.idle + excluded.idle, unused = old.unused + excluded.unused, no_data = old.no_data + excluded.no_data,
    unknown_grant = old.unknown_grant + excluded.unknown_grant,
    sampled = old.sampled + excluded.sampled, busy = old.busy + excluded.busy, energy = old.energy + excluded.energy;

INSERT INTO cache.job_usage AS old (
    job_key, model, granted, touched, idle, unused, no_data, unknown_grant, sampled, busy, histogram, peak_vram_bytes,
    last_hour, energy)
SELECT job_key, model, sum(granted), sum(touched), sum(idle), sum(unused), sum(no_data), sum(unknown_grant),
    sum(sampled), sum(busy), rules.sum_each(histogram, 1), max(peak_vram_bytes), max(hour), sum(energy)
FROM total_change WHERE job_key IS NOT NULL
GROUP BY job_key, model
ORDER BY job_key, model
ON CONFLICT (job_key, model) DO UPDATE
SET granted = old.granted + excluded.granted, touched = old.touched + excluded.touched,
    idle = old.idle + excluded.idle, unused = old.unused + excluded.unused, no_data = old.no_data + excluded.no_data,
    unknown_grant = old.unknown_grant + excluded.unknown_grant,
    sampled = old.sampled + excluded.sampled, busy = old.busy + excluded.busy, energy = old.energy + excluded.energy,
    histogram = rules.add_each(old.histogram, excluded.histogram, 1),
    peak_vram_bytes = greatest(old.peak_vram_bytes, excluded.peak_vram_bytes),
    last_hour = greatest(old.last_hour, excluded.last_hour);

-- A peak cannot be subtracted. Where one has fallen, as when a process turns out to be another job's, it is looked up.
UPDATE cache.job_usage u
SET peak_vram_bytes = (SELECT max(peak_vram_bytes) FROM cache.hour WHERE job_key = u.job_key AND model = u.model)
-- As an array, the keys are looked up one by one, and usually there are none.
WHERE job_key = ANY (ARRAY(
    SELECT job_key FROM hour_change GROUP BY job_key, model
    HAVING max(peak_vram_bytes) FILTER (WHERE sign < 0) > coalesce(max(peak_vram_bytes) FILTER (WHERE sign > 0), -1)));

-- Nor can the last hour, which falls when a job turns out to have ended sooner. The scheduler's hours are not in
-- cache.hour, and may go on.
UPDATE cache.job_usage u
SET last_hour = coalesce((SELECT max(hour) FROM cache.hour WHERE job_key = u.job_key AND model = u.model), last_hour)
WHERE booked = 0 AND job_key = ANY (ARRAY(
    SELECT job_key FROM hour_change GROUP BY job_key, model
    HAVING max(hour) FILTER (WHERE sign < 0) > coalesce(max(hour) FILTER (WHERE sign > 0), '-infinity')));
