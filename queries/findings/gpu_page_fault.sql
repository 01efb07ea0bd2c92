-- Did the driver log a fatal page fault of one of the job's processes?
WITH told AS (
    SELECT job_key, happened_at, process_key, logged_pid, host_key, host,
        format('On %s, %s had a page fault on the card at %s%s, at %s.', host,
            CASE WHEN process_key IS NULL THEN 'a process that no collector saw'
                ELSE concat_ws(' ', 'process', logged_pid, (
                    SELECT '(rank ' || rank || ')' FROM cache.process WHERE process_key = f.process_key))
            END,
            pci_address, ', in the page at ' || address, rules.utc(happened_at)) AS evidence
    FROM page_fault f JOIN ledger.host USING (host_key)
)
SELECT job_key, 'error', CASE WHEN count(process_key) > 0 THEN 'observed' ELSE 'inferred' END,
    (array_agg(evidence ORDER BY process_key IS NULL, happened_at, host, logged_pid))[1]
        || coalesce(' ' || nullif(count(DISTINCT (host_key, logged_pid)), 1) || ' processes had one.', ''),
    rules.remarked(
        CASE scheduler WHEN 'kubernetes'
            THEN 'env: [{name: AMD_SERIALIZE_KERNEL, value: "3"}, {name: AMD_LOG_LEVEL, value: "3"}]'
            ELSE 'export AMD_SERIALIZE_KERNEL=3 AMD_LOG_LEVEL=3'
        END,
        'then the last kernel in its output is the one that touched memory which it does not own')
FROM told JOIN job USING (job_key)
GROUP BY job_key, scheduler
