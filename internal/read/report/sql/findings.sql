-- An idle GPU or a slow one is often the result of another finding, which then comes first.
SELECT code, severity, basis, evidence, fix FROM job_findings WHERE job_key = $1
ORDER BY array_position('{error,warning,advice}', severity), code IN ('GRANTED_IDLE', 'STRAGGLER'), code
