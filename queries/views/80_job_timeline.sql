CREATE OR REPLACE VIEW job_timeline AS
SELECT j.job_id, j.job_key, h.cluster, h.host, h.host_key, pci_address, happened_at, event, detail
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT started_at, rules.fault_deadline(last_seen_at, state) AS until
    FROM rules.job WHERE job_key = j.job_key
    OFFSET 0 -- a running job's last_seen_at reads all its processes, so it is worked out once
) job
CROSS JOIN LATERAL (
    SELECT share.host_key, pci_address, happened_at, event, detail
    FROM cache.job_host share, LATERAL (
        -- What another job's process did is no part of this one's story.
        SELECT pci_address, happened_at, event, detail || coalesce(', by process ' || pid, '') AS detail, job_key
        FROM gpu_events
        WHERE host_key = share.host_key AND happened_at BETWEEN job.started_at AND job.until
          AND (job_key <> j.job_key AND event LIKE '%page_fault') IS NOT TRUE AND event NOT LIKE '%\_errors'
        UNION ALL
        SELECT pci_address, seen_at, 'errors', 'its counters rose: ' || concat_ws(', ',
            nullif(new_uncorrectable, 0) || ' uncorrectable', nullif(new_deferred, 0) || ' deferred',
            nullif(new_correctable, 0) || ' correctable'), NULL
        FROM rules.error_rise WHERE host_key = share.host_key AND seen_at BETWEEN job.started_at AND job.until
        UNION ALL
        SELECT pci_address, since, 'link_degraded', words, NULL
        FROM rules.degraded_link WHERE host_key = share.host_key AND since BETWEEN job.started_at AND job.until
        OFFSET 0 -- so that each is looked up by its host
    ) told
    WHERE share.job_key = j.job_key AND (pci_address IS NULL OR told.job_key = j.job_key OR pci_address IN (
        SELECT pci_address FROM job_cards WHERE job_key = j.job_key AND host_key = share.host_key))

    UNION ALL
    SELECT host_key, card, min(hot_since), 'throttled', 'first held back by heat, at up to ' || max(hottest) || ' °C'
    FROM cache.hour JOIN cache.card_hour USING (host_key, hour, holder, model)
    WHERE job_key = j.job_key AND hot_since IS NOT NULL
    GROUP BY host_key, card
) happening
JOIN ledger.host h USING (host_key);

CALL rules.describe('job_timeline', 'What happened to a job''s cards while it ran. Filter it by job.', $$
    happened_at: When it was logged, or first read.
    event: As in gpu_events; or errors, link_degraded or throttled.
    detail: The same in plain words.
$$);
