-- Which GPUs exist, but are not offered to jobs?
-- They are on a host that is drained, down or reserved, or the scheduler or gres.conf has fewer than the host.
-- Without a watcher, only what gres.conf leaves out is known.
WITH asked AS NOT MATERIALIZED (SELECT
    NULL::text AS model,  -- only this model
    NULL::text AS cluster -- only this cluster
), host AS (
    SELECT cluster, host, host_key, string_agg(DISTINCT model, ', ') AS model, count(*) AS has,
        nullif(count(gres_index), 0) AS in_gres_conf
    FROM gpu_nodes
    WHERE is_current AND host_key IN (SELECT host_key FROM fleet_gpus)
    GROUP BY cluster, host, host_key
), compared AS (
    SELECT coalesce(h.cluster, o.cluster) AS cluster, coalesce(h.host, node) AS host,
        coalesce(h.model, gpu_type) AS model, coalesce(has, gpus) AS has,
        CASE WHEN state <> 'up' THEN 0 ELSE least(gpus, in_gres_conf) END AS offered,
        CASE WHEN state <> 'up' THEN state WHEN gpus < in_gres_conf OR gpus < has AND in_gres_conf IS NULL
            THEN scheduler || ' has fewer' ELSE 'gres.conf has fewer' END AS why,
        reason, CASE WHEN state <> 'up' OR gpus < has THEN since END AS since
    FROM host h FULL JOIN host_offers o USING (host_key)
)
SELECT c.cluster, host, c.model, has, has - offered AS not_offered, why, date_trunc('second', since) AS since,
    round((has - offered) * extract(epoch FROM now() - since) / 3600, 1) AS gpu_hours, coalesce(reason, '') AS reason
FROM compared c, asked
WHERE has > offered
  AND (asked.model IS NULL OR c.model = asked.model) AND (asked.cluster IS NULL OR c.cluster = asked.cluster)
ORDER BY gpu_hours DESC NULLS LAST, not_offered DESC, c.cluster, host;
