-- What the scheduler offered on each host, and from when. A node goes by its collector's name, if it has one.
SELECT coalesce(h.host, o.node) AS host, rules.model_of_type(o.gpu_type) AS model, o.gpus, o.state,
    lower(during) AS since, latest.partitions
FROM host_offer_history o
LEFT JOIN hosts h ON h.cluster = o.cluster AND rules.is_same_host(h.host, o.node)
LEFT JOIN host_offers latest ON (latest.cluster, latest.scheduler, latest.node) = (o.cluster, o.scheduler, o.node)
WHERE o.cluster = @cluster
ORDER BY host, since, o.scheduler, o.node
