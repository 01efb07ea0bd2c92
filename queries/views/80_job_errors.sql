CREATE OR REPLACE VIEW job_errors AS
SELECT j.job_id, j.job_key, h.cluster, h.host, h.host_key, pci_address, correctable, uncorrectable, deferred
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT job_key, started_at, rules.fault_deadline(last_seen_at, state) AS until
    FROM rules.job WHERE job_key = j.job_key
    OFFSET 0 -- a running job's last_seen_at reads all its processes, so it is worked out once
) job
JOIN cache.job_host share ON share.job_key = job.job_key -- not j, or the job could be worked out for each host
JOIN ledger.host h USING (host_key)
CROSS JOIN LATERAL (
    SELECT pci_address, sum(new_correctable)::bigint AS correctable, sum(new_uncorrectable)::bigint AS uncorrectable,
        sum(new_deferred)::bigint AS deferred
    FROM rules.error_rise
    WHERE host_key = h.host_key AND seen_at BETWEEN job.started_at AND job.until
        AND pci_address IN (SELECT pci_address FROM job_cards WHERE job_key = j.job_key AND host_key = h.host_key)
    GROUP BY pci_address
) rise;

CALL rules.describe('job_errors', 'The cards of each job whose RAS counters rose while it ran. Filter it by job.', $$
    correctable, uncorrectable, deferred: The rise, as in gpu_errors.
$$);
