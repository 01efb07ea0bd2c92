-- Computes each hour's rows, and replaces those that differ. change holds the old ones with sign -1 and the new with +1.
CREATE TEMP TABLE change ON COMMIT DROP AS
WITH old AS (
    SELECT h.*, count_after = '-infinity' OR isempty(known) AS recounted
    FROM slice, LATERAL (SELECT * FROM cache.hour WHERE host_key = slice.host_key AND hour = slice.hour OFFSET 0) h
), card AS (
    SELECT host_key, hour, model, card, there * covered AS seen, there * known - covered AS unseen
    FROM (
        SELECT host_key, hour, model, card, range_agg(during) AS there
        FROM stretch, LATERAL (
            SELECT model, coalesce(pci_address, node_ids[1]::text) AS card FROM cache.card WHERE topology_key = stretch.topology_key OFFSET 0
        ) card
        WHERE kind = 'topology' GROUP BY 1, 2, 3, 4
    ) listed JOIN slice USING (host_key, hour)
), job_node AS (
    SELECT host_key, hour, holder, model, card, node_id, share,
        granted * seen AS granted, touched * seen AS touched, unused * seen AS unused, (granted + touched) * unseen AS unseen
    FROM hold JOIN card USING (host_key, hour, model, card)
), times AS (
    SELECT host_key, hour, holder, model, share, '{}'::tstzmultirange AS present, granted, touched, unused, unseen FROM job_node
    UNION ALL
    -- For the host, a GPU that two jobs hold counts once.
    SELECT host_key, hour, host_key, model, share, '{}', range_agg(granted), range_agg(touched), range_agg(unused) - range_agg(touched), '{}'
    FROM job_node GROUP BY host_key, hour, model, card, node_id, share
    UNION ALL
    SELECT host_key, hour, host_key, model, 1, seen, '{}', '{}', '{}', unseen FROM card
), amounts AS (
    SELECT host_key, hour, holder, model,
        sum(round(share * rules.milliseconds(present)))::bigint AS present, sum(round(share * rules.milliseconds(granted)))::bigint AS granted,
        sum(round(share * rules.milliseconds(touched)))::bigint AS touched, sum(round(share * rules.milliseconds(granted - touched)))::bigint AS idle,
        sum(round(share * rules.milliseconds(unused)))::bigint AS unused, sum(round(share * rules.milliseconds(unseen)))::bigint AS no_data
    FROM (SELECT host_key, hour, holder, model, present, granted, touched, unused, unseen, sum(share) AS share FROM times GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9) alike
    GROUP BY host_key, hour, holder, model
), loads AS (
    SELECT host_key, hour, holder, model, sum(sampled) AS sampled, sum(busy) AS busy,
        rules.sum_each(histogram, 1) AS histogram, max(peak_vram_bytes) AS peak_vram_bytes
    FROM (
        SELECT * FROM load
        UNION ALL
        SELECT host_key, hour, holder, model, sampled, busy, histogram, peak_vram_bytes FROM old WHERE recounted IS NOT TRUE
    ) either
    GROUP BY host_key, hour, holder, model
), new AS (
    SELECT host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
        coalesce(sampled, 0)::bigint AS sampled, coalesce(busy, 0)::bigint AS busy, histogram, peak_vram_bytes,
        coalesce(windows, 0) AS windows, counted_until
    FROM amounts JOIN slice USING (host_key, hour) LEFT JOIN loads USING (host_key, hour, holder, model)
    LEFT JOIN (SELECT DISTINCT ON (host_key, hour, holder) host_key, hour, holder, job_key, account, user_name FROM hold) job USING (host_key, hour, holder)
)
SELECT *, 1 AS sign FROM new
UNION ALL
SELECT host_key, hour, holder, model, job_key, account, user_name, present, granted, touched, idle, unused, no_data,
    sampled, busy, histogram, peak_vram_bytes, windows, counted_until, -1
FROM old;
ANALYZE change (host_key, hour, sign);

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
