-- Replaces the hours that differ. change holds the old ones with sign -1 and the new with +1.
CREATE TEMP TABLE change ON COMMIT DROP AS
WITH old AS MATERIALIZED (
    SELECT h.*, count_after = '-infinity' OR isempty(known) AS recounted
    FROM slice, LATERAL (SELECT * FROM cache.hour WHERE host_key = slice.host_key AND hour = slice.hour OFFSET 0) h
), part AS (
    SELECT host_key, hour, holder, model, measure, amount, NULL::bigint[] AS histogram FROM amount
    UNION ALL
    SELECT host_key, hour, holder, model, measure, amount, histogram FROM load
    UNION ALL
    SELECT host_key, hour, holder, model, kept.*
    FROM old, LATERAL (VALUES ('sampled', sampled, histogram), ('busy', busy, NULL), ('vram', peak_vram_bytes, NULL)) kept
    WHERE recounted IS NOT TRUE
), new AS (
    SELECT host_key, hour, holder, model,
        coalesce(sum(amount) FILTER (WHERE measure = 'present'), 0)::bigint AS present,
        coalesce(sum(amount) FILTER (WHERE measure = 'granted'), 0)::bigint AS granted,
        coalesce(sum(amount) FILTER (WHERE measure = 'touched'), 0)::bigint AS touched,
        coalesce(sum(amount) FILTER (WHERE measure = 'idle'), 0)::bigint AS idle,
        coalesce(sum(amount) FILTER (WHERE measure = 'unused'), 0)::bigint AS unused,
        coalesce(sum(amount) FILTER (WHERE measure = 'no_data'), 0)::bigint AS no_data,
        coalesce(sum(amount) FILTER (WHERE measure = 'sampled'), 0)::bigint AS sampled,
        coalesce(sum(amount) FILTER (WHERE measure = 'busy'), 0)::bigint AS busy,
        rules.sum_each(histogram, 1) FILTER (WHERE histogram IS NOT NULL) AS histogram,
        max(amount) FILTER (WHERE measure = 'vram')::bigint AS peak_vram_bytes
    FROM part GROUP BY host_key, hour, holder, model
    HAVING bool_or(measure IN ('present', 'granted', 'touched', 'no_data'))
)
SELECT host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    sampled, busy, histogram, peak_vram_bytes, coalesce(windows, 0) AS windows, counted_until, 1 AS sign
FROM new JOIN slice USING (host_key, hour)
LEFT JOIN LATERAL (
    -- Where an id was used twice, the hour goes to the job that was there.
    SELECT owner_key AS job_key, account, user_name FROM stretch
    WHERE host_key = new.host_key AND holder = new.holder AND during && known LIMIT 1
) job ON true
UNION ALL
SELECT host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    sampled, busy, histogram, peak_vram_bytes, windows, counted_until, -1
FROM old;

DELETE FROM cache.hour
WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM cache.hour WHERE (host_key, hour, holder, model) = (gone.host_key, gone.hour, gone.holder, gone.model))
    FROM (SELECT host_key, hour, holder, model FROM change GROUP BY 1, 2, 3, 4 HAVING max(sign) < 0) gone));

INSERT INTO cache.hour AS old
SELECT host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    sampled, busy, histogram, peak_vram_bytes, windows, counted_until
FROM change WHERE sign > 0
ON CONFLICT (host_key, hour, holder, model) DO UPDATE
SET (job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    sampled, busy, histogram, peak_vram_bytes, windows, counted_until) =
    (excluded.job_key, excluded.account, excluded.user_name, excluded.present, excluded.granted, excluded.touched, excluded.idle, excluded.unused,
    excluded.no_data, excluded.sampled, excluded.busy, excluded.histogram, excluded.peak_vram_bytes,
    excluded.windows, excluded.counted_until)
WHERE old IS DISTINCT FROM excluded;
