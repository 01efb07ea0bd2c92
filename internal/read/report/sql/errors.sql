-- An error that ends a job is read a little after it.
WITH job AS MATERIALIZED (SELECT started_at, last_seen_at FROM jobs WHERE job_key = $1)
SELECT h.host, e.pci_address, sum(new_correctable) AS correctable, sum(new_uncorrectable) AS uncorrectable
FROM job, job_hosts h, LATERAL (SELECT * FROM gpu_errors WHERE host_key = h.host_key OFFSET 0) e
WHERE h.job_key = $1 AND new_correctable + new_uncorrectable > 0 AND seen_at BETWEEN job.started_at AND job.last_seen_at + interval '1 minute'
  AND EXISTS (SELECT FROM gpu_nodes g WHERE g.topology_key = h.topology_key AND g.pci_address = e.pci_address AND g.node_id = ANY (h.used || h.granted))
GROUP BY h.host, e.pci_address
ORDER BY uncorrectable DESC, h.host, e.pci_address
