SELECT code, severity, basis, evidence, fix, pci_addresses
FROM host_findings WHERE host_key = @host ORDER BY priority, code
