-- Which drivers and firmware does each model run?
WITH asked AS NOT MATERIALIZED (SELECT
    now()::timestamptz AS at, -- the moment; a date stands for its first
    NULL::text AS model,      -- only this model
    NULL::text AS cluster     -- only this cluster
)
SELECT f.model, driver_version, vbios_version, fw_version, sdma_fw_version, count(*) AS cards,
    round(100 * count(*) / sum(count(*)) OVER (PARTITION BY f.model)) AS percent, count(DISTINCT host_key) AS hosts,
    array_to_string((array_agg(DISTINCT host))[1:3], ', ') AS such_as
FROM fleet_history f, asked
WHERE during @> at
  AND (asked.model IS NULL OR f.model = asked.model)
  AND (asked.cluster IS NULL OR f.cluster = asked.cluster)
GROUP BY f.model, driver_version, vbios_version, fw_version, sdma_fw_version
ORDER BY f.model, cards DESC, driver_version, vbios_version, fw_version, sdma_fw_version;
