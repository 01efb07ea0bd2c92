SELECT code, severity, basis, evidence, fix FROM job_findings WHERE job_key = $1 ORDER BY priority, code
