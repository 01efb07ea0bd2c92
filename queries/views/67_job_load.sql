-- The cards that a job had, and what it did with them over time.

CREATE OR REPLACE VIEW job_cards AS
SELECT s.job_id, s.job_key, s.cluster, s.host, s.host_key, s.topology_key, c.pci_address, c.model,
    c.node_ids && s.granted AS granted, c.node_ids && s.used AS used
FROM job_hosts s
JOIN cache.card c USING (topology_key)
WHERE c.node_ids && (s.granted || s.used);

CALL rules.describe('job_cards', 'The cards of which a job was granted or used any part.', $$
    granted: Whether the scheduler gave it the card, or a partition of it; NULL if unknown.
    used: Whether it was seen with a queue or memory on the card.
$$);

-- A job whose end was not seen counts until it was last seen: the load after that may be another's.
-- A window is minutes long, so the hour after the job holds the end of its last one.
CREATE OR REPLACE VIEW job_load AS
SELECT j.job_id, j.job_key, s.cluster, s.host, share.host_key, s.pci_address, s.sampled_at,
    CASE WHEN partition_busy_percent IS NULL THEN s.busy_percent ELSE (
        SELECT round(avg(partition_busy_percent[part])) FROM cache.card, generate_subscripts(node_ids, 1) part
        WHERE (topology_key, pci_address) = (s.topology_key, s.pci_address)
          AND node_ids[part] = ANY (share.granted || share.used))
    END::integer AS busy_percent,
    s.window_end, hotspot_celsius, clock_mhz, heat_throttled_percent, power_throttled_percent
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT last_seen_at FROM rules.job WHERE job_key = j.job_key
    OFFSET 0 -- a running job's last_seen_at reads all its processes, so it is worked out once
) job
JOIN cache.job_host share ON share.job_key = j.job_key
CROSS JOIN LATERAL (
    SELECT * FROM gpu_samples
    WHERE host_key = share.host_key
        AND window_end BETWEEN share.started_at AND least(share.ended_at, job.last_seen_at) + interval '1 hour'
        AND sampled_at BETWEEN share.started_at AND least(share.ended_at, job.last_seen_at)
        -- As an array, the cards are looked up once a host, and the other cards' series are never opened.
        AND pci_address = ANY (ARRAY(
            SELECT pci_address FROM job_cards WHERE job_key = share.job_key AND host_key = share.host_key))
    ORDER BY window_end -- by index for each host, as OFFSET 0 would be, but a filter on window_end still gets in
) s;

CREATE OR REPLACE VIEW job_memory AS
SELECT p.job_id, p.job_key, p.cluster, p.host, p.host_key, s.node_id, s.sampled_at,
    sum(s.vram_bytes)::bigint AS vram_bytes, s.window_end
FROM rules.process p
CROSS JOIN LATERAL (
    SELECT node_id, sampled_at, vram_bytes, window_end FROM process_samples
    WHERE process_key = p.process_key
        -- process_samples has the same bounds, but only here do they reach the index.
        AND window_end BETWEEN p.started_at - interval '1 hour' AND p.last_seen_at + interval '1 hour'
    ORDER BY window_end -- by index for each process, as OFFSET 0 would be, but a filter on window_end still gets in
) s
WHERE p.used <> '{}'
GROUP BY p.job_id, p.job_key, p.cluster, p.host, p.host_key, s.node_id, s.sampled_at, s.window_end;

DO $do$
DECLARE
    meanings constant text := $$
        sampled_at, window_end: As in gpu_samples.
        busy_percent: How busy its part of the card was. Where the driver tells only of the whole of a divided card, \
            it includes other jobs' work.
        hotspot_celsius, clock_mhz, heat_throttled_percent, power_throttled_percent: As in gpu_samples.
        vram_bytes: What its processes held there together.
    $$;
BEGIN
    CALL rules.describe('job_load',
        'How busy each of a job''s cards was, every 10 s while it was known to be on the host. Filter it by job.',
        meanings);
    CALL rules.describe('job_memory',
        'The VRAM that a job held on each GPU or partition, every 10 s. Filter it by job.', meanings);
END $do$;
