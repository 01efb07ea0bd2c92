-- The errors of the job's cards while it ran. One that ends a job is read a little after it.
WITH job AS MATERIALIZED ( -- a running job's last_seen_at reads all its processes, so it is worked out once
    SELECT started_at, last_seen_at + interval '1 minute' AS until FROM jobs WHERE job_key = $1
)
SELECT h.host, e.pci_address, sum(new_correctable) AS correctable, sum(new_uncorrectable) AS uncorrectable
FROM job, job_hosts h
CROSS JOIN LATERAL (
    SELECT * FROM gpu_errors WHERE host_key = h.host_key
    OFFSET 0 -- by index for each host, and not the whole fleet's readings
) e
WHERE h.job_key = $1 AND new_correctable + new_uncorrectable > 0 AND seen_at BETWEEN job.started_at AND job.until
    AND (h.host_key, e.pci_address) IN (SELECT host_key, pci_address FROM job_cards WHERE job_key = $1)
GROUP BY h.host, e.pci_address
ORDER BY uncorrectable DESC, h.host, e.pci_address
