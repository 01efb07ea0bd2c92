-- A host that is only a name in a trace or in the scheduler's record has no page.
SELECT host, host_key, cardinality(granted) AS granted, coalesce(cardinality(used), 0) AS used,
    (SELECT count(*) > 0 FROM hosts WHERE host_key = h.host_key) AS has_page
FROM job_hosts h WHERE job_key = @job ORDER BY host
