-- A corrected rule corrects history: everything is marked, and the refresh works
-- through it while the views go on giving the old answers.
INSERT INTO cache.mark (kind, host_key, topology_key, during)
SELECT 'topology', host_key, topology_key, '(,)' FROM ledger.topology;

-- The past can take hours, so its marks are numbered to come after any that a running job will leave.
DELETE FROM cache.mark WHERE id > 1::bigint << 62;
INSERT INTO cache.mark (id, kind, host_key, process_key, job_id) OVERRIDING SYSTEM VALUE
SELECT (1::bigint << 62) + row_number() OVER (ORDER BY job_id), * FROM (
    SELECT 'process', host_key, process_key, job_id FROM ledger.process
    UNION ALL
    SELECT 'accounting', md5('')::uuid, NULL, job_id FROM ledger.accounting
) past;

DELETE FROM cache.refresh_failure;

-- Derivations are keyed by the rules' version, so each upgrade leaves the last but one unused.
DELETE FROM cache.visibility v WHERE NOT EXISTS (SELECT FROM cache.process WHERE derivation_key = v.derivation_key);

UPDATE cache.job_kernels SET parts = 0;
