-- The order in which findings are listed, the lowest first.
-- An idle GPU or a slow one is often the result of another finding, which then comes before it.
CREATE OR REPLACE FUNCTION rules.priority(severity text, code text) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE severity WHEN 'error' THEN 10 WHEN 'warning' THEN 20 WHEN 'advice' THEN 30 END
        + CASE WHEN code IN ('GRANTED_IDLE', 'STRAGGLER') THEN 1 ELSE 0 END
$$;

CREATE OR REPLACE VIEW job_findings AS
SELECT j.job_id, f.job_key, f.code, f.severity, f.basis, f.evidence, f.fix,
    rules.priority(f.severity, f.code) AS priority
FROM cache.job_finding f JOIN cache.job j USING (job_key);

CREATE OR REPLACE VIEW host_findings AS
SELECT h.cluster, h.host, f.host_key, f.code, f.severity, f.basis, f.evidence, f.fix,
    rules.priority(f.severity, f.code) AS priority
FROM rules.host_finding f JOIN ledger.host h USING (host_key);

DO $do$
DECLARE
    meanings constant text := $$
        code: The kind of finding.
        severity: error, warning or advice.
        basis: observed, or inferred if any part of it rests on the environment at exec.
        evidence: The ranks, GPUs and values that show it.
        fix: What to do about it.
        priority: Order by it to list the gravest first, and a cause before its result. Only the order is fixed, not the numbers.
    $$;
BEGIN
    CALL rules.describe('job_findings', 'What went wrong with each job: at most one row for each code.', meanings);
    CALL rules.describe('host_findings', 'What is wrong with each host now, or lately was.', meanings);
END $do$;
