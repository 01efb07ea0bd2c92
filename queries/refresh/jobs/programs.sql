-- Notes what each job's own GPU code was built for, so that the whole fleet's can be asked about at once.
-- Reads:  taken_job, process, ledger.mapped, ledger.binaries
-- Writes: cache.job_program

-- As an array, the keys are looked up one by one.
DELETE FROM cache.job_program WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job));

INSERT INTO cache.job_program (job_key, path, is_kpack, targets)
SELECT DISTINCT job_key, path, format IS NOT DISTINCT FROM 'kpack', targets
FROM (SELECT DISTINCT job_key, binaries_key FROM process JOIN ledger.mapped USING (process_key)) mapped
JOIN ledger.binaries USING (binaries_key), unnest(binaries)
WHERE rules.is_own_code(is_program, path) AND targets <> '{}' AND path IS NOT NULL;
