-- Notes what each job's own GPU code was built for, so that the whole fleet's can be asked about at once.
DELETE FROM cache.job_program WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken));

INSERT INTO cache.job_program
SELECT DISTINCT job_key, path, format IS NOT DISTINCT FROM 'kpack', targets
FROM (SELECT DISTINCT job_key, binaries_key FROM process JOIN ledger.mapped USING (process_key)) mapped
JOIN ledger.binaries USING (binaries_key), unnest(binaries)
WHERE rules.is_own_code(is_program, path) AND targets <> '{}' AND path IS NOT NULL;
