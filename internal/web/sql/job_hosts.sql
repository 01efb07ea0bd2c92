-- A host that is only a name in a trace has no page.
SELECT host, host_key, cardinality(granted) AS granted, cardinality(used) AS used, host_key IN (SELECT host_key FROM hosts) AS has_page
FROM job_hosts WHERE job_key = @job ORDER BY host
