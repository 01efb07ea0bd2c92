-- On some of a job's hosts: how busy its cards were, and the memory that it held on each GPU.
WITH cards AS (
    SELECT date_bin(@step, sampled_at, @from) AS at, avg(busy_percent::float8) AS busy
    FROM job_hosts h, LATERAL (
        SELECT sampled_at, pci_address, busy_percent FROM gpu_samples
        WHERE host_key = h.host_key AND window_end BETWEEN @from AND @to::timestamptz + interval '1 hour'
            AND sampled_at BETWEEN greatest(@from, h.started_at) AND @to
            AND pci_address = ANY (ARRAY(SELECT pci_address FROM gpu_nodes WHERE topology_key = h.topology_key AND node_id = ANY (h.granted || h.used)))
        OFFSET 0
    ) samples
    WHERE job_key = @job AND host_key = ANY (@hosts::uuid[])
    GROUP BY 1, host_key, pci_address
), held AS (
    SELECT date_bin(@step, sampled_at, @from) AS at, host_key, node_id, sum(vram_bytes::float8) / count(DISTINCT sampled_at) / 2 ^ 30 AS vram
    FROM processes p, LATERAL (
        SELECT sampled_at, node_id, vram_bytes FROM process_samples
        WHERE process_key = p.process_key AND window_end >= @from AND sampled_at BETWEEN @from AND @to
        OFFSET 0
    ) samples
    WHERE job_key = @job AND host_key = ANY (@hosts::uuid[]) AND used <> '{}' AND last_seen_at >= @from
    GROUP BY 1, 2, 3
)
SELECT at, busy, vram
FROM (SELECT at, ARRAY[max(busy), min(busy), avg(busy)] AS busy FROM cards GROUP BY at) busy
FULL JOIN (SELECT at, ARRAY[max(vram), min(vram), avg(vram)] AS vram FROM held GROUP BY at) vram USING (at)
