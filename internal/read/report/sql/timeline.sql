SELECT happened_at, host, pci_address, event, detail
FROM job_timeline
WHERE job_key = $1
ORDER BY happened_at, host, pci_address, event LIMIT 1000
