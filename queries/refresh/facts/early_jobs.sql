-- Queues again the jobs that a scheduler put on a host before its GPUs were known. A host's first topology also
-- gives a model to the hours of all its earlier jobs, which may have been stored under another form of its name.
-- Needs:  fresh_span
-- Reads:  mark, fresh_span, ledger.host, cache.job_host, cache.job
-- Writes: cache.mark
INSERT INTO cache.mark (since, kind, host_key, job_id)
SELECT DISTINCT (SELECT min(since) FROM mark), 'accounting', md5('')::uuid, job_id
FROM fresh_span span JOIN ledger.host own USING (host_key), LATERAL (
    SELECT host_key FROM ledger.host WHERE cluster = own.cluster AND rules.is_same_host(host, own.host)
    OFFSET 0 -- so that the name is looked up in the index
) alias, LATERAL (
    SELECT job_key FROM cache.job_host
    WHERE host_key = alias.host_key AND NOT is_seen AND ended_at >= span.bears_since
    UNION ALL
    SELECT job_key FROM cache.job_host WHERE host_key = alias.host_key AND NOT is_seen AND ended_at IS NULL
    OFFSET 0 -- so that each host's recent jobs are looked up in the index
) early, LATERAL (
    SELECT job_id FROM cache.job WHERE job_key = early.job_key
    OFFSET 0 -- so that it is looked up by its key
) job;
