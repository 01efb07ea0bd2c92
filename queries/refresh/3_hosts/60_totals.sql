-- Adds the change to the totals, so that no total is ever summed again.
WITH scaled AS (
    -- A sample at the edge of a job or a run stands for more time than there was.
    SELECT change.*, cluster, sign * least(1, greatest(present, touched)::float8 / nullif(sampled, 0)) AS scale
    FROM change JOIN ledger.host USING (host_key)
), delta AS (
    SELECT hour, cluster, model, job_key, account, user_name,
        sum(sign * present) AS present, sum(sign * granted) AS granted, sum(sign * touched) AS touched, sum(sign * idle) AS idle,
        sum(sign * unused) AS unused, sum(sign * no_data) AS no_data, sum(round(scale * sampled)) AS sampled, sum(round(scale * busy)) AS busy,
        rules.sum_each(histogram, sign) AS histogram, max(peak_vram_bytes) FILTER (WHERE sign > 0) AS peak_vram_bytes
    FROM scaled GROUP BY hour, cluster, model, job_key, account, user_name
), of_fleet AS (
    INSERT INTO cache.capacity_hour AS t
    SELECT hour, cluster, model, present, granted, touched, idle, unused, no_data, sampled, busy FROM delta WHERE job_key IS NULL
    ON CONFLICT (hour, cluster, model) DO UPDATE
    SET present = t.present + excluded.present, granted = t.granted + excluded.granted,
        touched = t.touched + excluded.touched, idle = t.idle + excluded.idle, unused = t.unused + excluded.unused,
        no_data = t.no_data + excluded.no_data, sampled = t.sampled + excluded.sampled, busy = t.busy + excluded.busy
), of_users AS (
    INSERT INTO cache.usage_day AS t
    SELECT hour::date, md5(ROW(cluster, account, user_name, model)::text)::uuid, cluster, account, user_name, model,
        sum(granted), sum(touched), sum(idle), sum(unused), sum(no_data), sum(sampled), sum(busy)
    FROM delta WHERE job_key IS NOT NULL GROUP BY hour::date, cluster, account, user_name, model
    ON CONFLICT (day, group_key) DO UPDATE
    SET granted = t.granted + excluded.granted,
        touched = t.touched + excluded.touched, idle = t.idle + excluded.idle, unused = t.unused + excluded.unused,
        no_data = t.no_data + excluded.no_data, sampled = t.sampled + excluded.sampled, busy = t.busy + excluded.busy
)
INSERT INTO cache.job_usage AS t
SELECT job_key, model, sum(granted), sum(touched), sum(idle), sum(unused), sum(no_data), sum(sampled), sum(busy),
    rules.sum_each(histogram, 1), max(peak_vram_bytes), max(hour)
FROM delta WHERE job_key IS NOT NULL GROUP BY job_key, model
ON CONFLICT (job_key, model) DO UPDATE
SET granted = t.granted + excluded.granted,
    touched = t.touched + excluded.touched, idle = t.idle + excluded.idle, unused = t.unused + excluded.unused,
    no_data = t.no_data + excluded.no_data, sampled = t.sampled + excluded.sampled, busy = t.busy + excluded.busy,
    histogram = rules.add_each(t.histogram, excluded.histogram, 1), peak_vram_bytes = greatest(t.peak_vram_bytes, excluded.peak_vram_bytes),
    last_hour = greatest(t.last_hour, excluded.last_hour);

-- A peak cannot be subtracted. Where one has fallen, as when a process turns out to be another job's, it is looked up again.
UPDATE cache.job_usage t SET peak_vram_bytes = (SELECT max(peak_vram_bytes) FROM cache.hour WHERE job_key = t.job_key AND model = t.model)
WHERE job_key = ANY (ARRAY(
    SELECT job_key FROM change GROUP BY job_key, model
    HAVING max(peak_vram_bytes) FILTER (WHERE sign < 0) > coalesce(max(peak_vram_bytes) FILTER (WHERE sign > 0), -1)));

-- Nor can the last hour, which falls when a job turns out to have ended sooner.
UPDATE cache.job_usage t SET last_hour = coalesce((SELECT max(hour) FROM cache.hour WHERE job_key = t.job_key AND model = t.model), last_hour)
WHERE job_key = ANY (ARRAY(
    SELECT job_key FROM change GROUP BY job_key, model
    HAVING max(hour) FILTER (WHERE sign < 0) > coalesce(max(hour) FILTER (WHERE sign > 0), '-infinity')));
