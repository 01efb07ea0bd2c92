SELECT host, pci_address, correctable, uncorrectable, deferred
FROM job_errors
WHERE job_key = $1
ORDER BY uncorrectable DESC, deferred DESC NULLS LAST, host, pci_address
