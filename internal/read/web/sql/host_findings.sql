SELECT code, severity, basis, evidence, fix FROM host_findings WHERE host_key = @host ORDER BY array_position('{error,warning}', severity), code
