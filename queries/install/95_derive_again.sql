-- A corrected rule corrects history: everything is marked, and the refresh works
-- through it while the views go on giving the old answers.
INSERT INTO cache.mark (kind, host_key, topology_key, during)
SELECT 'topology', host_key, topology_key, '(,)' FROM ledger.topology;

INSERT INTO cache.mark (kind, host_key, process_key)
SELECT 'process', host_key, process_key FROM ledger.process ORDER BY job_id;

INSERT INTO cache.mark (kind, host_key, job_id)
SELECT 'accounting', md5('')::uuid, job_id FROM ledger.accounting;

DELETE FROM cache.refresh_failure;

-- Derivations are keyed by the rules' version, so each upgrade leaves the last but one unused.
DELETE FROM cache.visibility v WHERE NOT EXISTS (SELECT FROM cache.process WHERE derivation_key = v.derivation_key);

UPDATE cache.job_kernels SET parts = 0;
