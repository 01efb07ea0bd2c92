SELECT code, severity, basis, evidence, fix FROM host_findings WHERE host_key = @host ORDER BY priority, code
