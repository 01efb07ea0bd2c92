-- Which hipDNN engines take the most of the fleet's GPU time?
-- percent is of all the kernel time that was reported, with an engine or without.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- jobs that ran on this day or later
    current_date::date AS until,        -- and on no day after this
    NULL::text AS cluster               -- only this cluster
), summed AS (
    SELECT engine_id, sum(calls) AS launches, nullif(sum(total_ns), 0) AS total_ns,
        sum(sum(total_ns)) OVER () AS all_ns
    FROM kernel_daily k, asked
    WHERE day BETWEEN since AND until AND (asked.cluster IS NULL OR k.cluster = asked.cluster)
    GROUP BY engine_id
)
SELECT coalesce(engine, '0x' || upper(lpad(to_hex(engine_id), 16, '0'))) AS engine,
    round(total_ns / 3600e9, 1) AS gpu_hours, round(100 * total_ns / nullif(all_ns, 0), 1) AS percent, launches
FROM summed LEFT JOIN engine_catalogue USING (engine_id)
WHERE engine_id IS NOT NULL
ORDER BY total_ns DESC NULLS LAST, engine;
