-- What collectors found in each host, and when.
SELECT host, model, partitions AS parts, sum(partitions) AS gpus, lower(during) AS since, upper(during) AS until
FROM fleet_history
WHERE cluster = @cluster AND NOT isempty(during)
GROUP BY host, model, partitions, during
ORDER BY host, since, model, parts
