-- The order in which findings are listed, the lowest first. Within a severity, a faulty card comes before all else,
-- and what only shows that something went wrong comes after what says why.
CREATE OR REPLACE FUNCTION rules.priority(severity text, code text) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE severity WHEN 'error' THEN 10 WHEN 'warning' THEN 20 WHEN 'advice' THEN 30 END
        + CASE WHEN code = 'HARDWARE_FAULT' THEN -1
            WHEN code IN ('GRANTED_IDLE', 'JOB_FAILED', 'NEVER_STARTED', 'STALLED', 'STRAGGLER') THEN 1
            ELSE 0
        END
$$;

-- Whether the scheduler says that a job ended because a node did.
CREATE OR REPLACE FUNCTION rules.lost_its_node(scheduler_state text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT scheduler_state IN ('NODE_FAIL', 'BOOT_FAIL')
$$;

-- With whom the cause of a job's finding lies. The scheduler does not say why it lost a node, so that is the site's.
CREATE OR REPLACE FUNCTION rules.cause(code text, scheduler_state text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN code IN ('HARDWARE_FAULT', 'STRAGGLER', 'THROTTLED') THEN 'hardware'
        WHEN code IN ('DIRTY_AT_START', 'FOREIGN_PROCESS', 'NOT_CONFINED', 'UNHEALTHY_HOST', 'XGMI_SPLIT') THEN 'site'
        WHEN code = 'JOB_FAILED' AND (rules.lost_its_node(scheduler_state) OR scheduler_state = 'EVICTED') THEN 'site'
        ELSE 'job'
    END
$$;

CREATE OR REPLACE VIEW job_findings AS
SELECT j.job_id, f.job_key, f.code, f.severity, f.basis, f.evidence, f.fix,
    coalesce(f.priority, rules.priority(f.severity, f.code)) AS priority,
    f.follows, rules.cause(coalesce(f.follows, f.code), j.scheduler_state) AS cause
FROM cache.job_finding f
LEFT JOIN cache.job j USING (job_key); -- Each has a job, but only an outer join is left out when nothing reads it.

CREATE OR REPLACE VIEW host_findings AS
SELECT h.cluster, h.host, f.host_key, f.code, f.severity, f.basis, f.evidence, f.fix,
    rules.priority(f.severity, f.code) AS priority, f.pci_addresses
FROM rules.host_finding f JOIN ledger.host h USING (host_key);

DO $do$
DECLARE
    meanings constant text := $$
        code: The kind of finding.
        severity: error, warning or advice.
        basis: observed, or inferred if any part of it rests on the environment at exec.
        evidence: The ranks, GPUs and values that show it.
        fix: What to do about it.
        priority: Order by it to list the gravest first, and a cause before its result. Only the order is fixed, not \
            the numbers.
        follows: The code of the job's finding that most likely led to this one, and that itself follows none; else \
            NULL. Mend that one first.
        pci_addresses: The cards that it is about; none if it is about the whole host.
        cause: With whom the cause lies: job, site or hardware. A finding that follows another has that one's.
    $$;
BEGIN
    CALL rules.describe('job_findings', 'What went wrong with each job: at most one row for each code.', meanings);
    CALL rules.describe('host_findings', 'What is wrong with each host now, or lately was.', meanings);
END $do$;
