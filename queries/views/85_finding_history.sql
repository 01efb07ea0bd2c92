-- The findings of hosts depend on the time of day, so an ingester calls this every few seconds.
CREATE OR REPLACE FUNCTION rules.note_host_findings() RETURNS void
LANGUAGE plpgsql SET lock_timeout = '10s' AS $$
BEGIN
    LOCK TABLE ledger.host_finding_seen IN SHARE ROW EXCLUSIVE MODE; -- one ingester at a time

    WITH raised AS MATERIALIZED (
        SELECT host_key, code, severity, evidence FROM rules.host_finding
        WHERE host_key NOT IN (SELECT host_key FROM rules.membership WHERE left_at IS NOT NULL)
    ), noted AS (
        INSERT INTO ledger.host_finding_seen AS old (host_key, code, first_seen_at, severity, evidence)
        SELECT DISTINCT ON (host_key, code) host_key, code, clock_timestamp(), severity, evidence FROM raised
        ON CONFLICT (host_key, code) WHERE cleared_at IS NULL
        DO UPDATE SET severity = excluded.severity, evidence = excluded.evidence
        WHERE (old.severity, old.evidence) <> (excluded.severity, excluded.evidence)
    )
    UPDATE ledger.host_finding_seen seen SET cleared_at = clock_timestamp()
    WHERE cleared_at IS NULL AND NOT EXISTS (SELECT FROM raised WHERE (host_key, code) = (seen.host_key, seen.code))
      -- That a finding is over needs evidence too: the host must be heard and derived, or have left the fleet.
      AND (
        SELECT is_alive AND NOT rules.is_silent(upper(covered)) OR rules.is_retired(read_at)
        FROM rules.run LEFT JOIN cache.coverage USING (host_key)
        WHERE host_key = seen.host_key AND is_latest
      );
END $$;

CREATE OR REPLACE VIEW finding_history AS
SELECT cluster, host, host_key, NULL::text AS job_id, NULL::uuid AS job_key, code, severity, first_seen_at, cleared_at,
    evidence
FROM ledger.host_finding_seen JOIN ledger.host USING (host_key)
UNION ALL
SELECT cluster, NULL, NULL, job_id, job_key, code, severity, first_seen_at, cleared_at, NULL
FROM ledger.job_finding_seen JOIN cache.job USING (job_key);

CALL rules.describe('finding_history',
    'When each finding on a host or a job was first seen, and when it cleared. '
    'A host has a row for each time that it had the finding, and a job has one.', $$
    code: As in host_findings and job_findings.
    severity: The latest.
    first_seen_at: When an ingester first found it. If the job was over by then, the job's end.
    cleared_at: When it was found to hold no longer, likewise; NULL while it does, or while its host is silent. A \
        job's findings outlast the job.
    evidence: The latest, for a host. A job's is in job_findings.
$$);

CREATE OR REPLACE VIEW open_findings AS
SELECT cluster, host, host_key, NULL::text AS job_id, NULL::uuid AS job_key, NULL::text AS label,
    code, severity, basis, evidence, fix, priority, NULL::text AS cause,
    (
        SELECT first_seen_at FROM ledger.host_finding_seen
        WHERE (host_key, code) = (f.host_key, f.code) AND cleared_at IS NULL
    ) AS first_seen_at
FROM host_findings f
WHERE severity <> 'advice' AND host_key NOT IN (SELECT host_key FROM rules.membership WHERE left_at IS NOT NULL)
UNION ALL
SELECT cluster, NULL, NULL, job_id, job_key, label, code, severity, basis, evidence, fix, priority, cause,
    (SELECT first_seen_at FROM ledger.job_finding_seen WHERE (job_key, code) = (f.job_key, f.code))
FROM job_findings f JOIN jobs USING (job_key, job_id)
WHERE severity <> 'advice' AND follows IS NULL AND ended_at IS NULL AND state = 'running';

CALL rules.describe('open_findings',
    'The errors and warnings on the fleet''s hosts and on running jobs. One that follows another is left out.', $$
    label: As in jobs.
    code, severity, basis, evidence, fix, priority, cause: As in job_findings and host_findings.
    first_seen_at: As in finding_history; NULL in a host's first seconds with it.
$$);
