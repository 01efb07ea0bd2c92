-- The hosts whose cards count as capacity.
SELECT count(*) AS counted, count(*) FILTER (WHERE state = 'silent') AS silent
FROM hosts
WHERE (host_key IN (SELECT host_key FROM fleet_gpus)) IS TRUE -- so that it is a hash, and never a nested loop
