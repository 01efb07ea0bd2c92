SELECT host, host_key, cardinality(granted) AS granted, cardinality(used) AS used FROM job_hosts WHERE job_key = @job ORDER BY host
