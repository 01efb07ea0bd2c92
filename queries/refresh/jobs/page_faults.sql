-- Finds the fatal page faults of each job's processes.
-- Reads:  job, job_host, rules.card_event
-- Writes: page_fault
INSERT INTO page_fault (job_key, host_key, pci_address, happened_at, process_key, logged_pid, address)
SELECT j.job_key, h.host_key, pci_address, happened_at, process_key, logged_pid, address
FROM job j JOIN job_host h USING (job_key), LATERAL (
    SELECT job_key, pci_address, happened_at, process_key, logged_pid, address FROM rules.card_event
    WHERE host_key = h.host_key AND event = 'page_fault'
      AND happened_at BETWEEN j.started_at - interval '2 seconds' AND rules.fault_deadline(j.last_seen_at, j.state)
    OFFSET 0 -- so that each host's events are looked up in the index
) e
WHERE e.job_key = j.job_key;
