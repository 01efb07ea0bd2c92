CREATE OR REPLACE VIEW job_findings AS
SELECT j.job_id, f.job_key, f.code, f.severity, f.basis, f.evidence, f.fix
FROM cache.job_finding f JOIN cache.job j USING (job_key);

CREATE OR REPLACE VIEW host_findings AS
SELECT h.cluster, h.host, f.host_key, f.code, f.severity, f.basis, f.evidence, f.fix
FROM rules.host_finding f JOIN ledger.host h USING (host_key);

DO $do$
DECLARE
    meanings constant text := $$
        code: The kind of finding.
        severity: error, warning or advice.
        basis: observed, or inferred if any part of it rests on the environment at exec.
        evidence: The ranks, GPUs and values that show it.
        fix: What to do about it.
    $$;
BEGIN
    CALL rules.describe('job_findings', 'What went wrong with each job: at most one row for each code.', meanings);
    CALL rules.describe('host_findings', 'What is wrong with each host now, or lately was.', meanings);
END $do$;
