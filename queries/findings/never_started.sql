-- Did the job end without using a GPU, though it was granted some? A collector must have seen all of it on each host.
WITH unused AS MATERIALIZED ( -- so that runs are read only for these jobs
    SELECT job_key, rules.weakest(grant_basis) AS basis,
        rules.first_host(array_agg(format('On %s it held %s.', host, rules.gpus(granted)) ORDER BY host)
            FILTER (WHERE granted <> '{}')) AS held
    FROM job JOIN job_host USING (job_key)
    WHERE state = 'ended'
    GROUP BY job_key, job.booked_gpus
    HAVING bool_and(used = '{}') AND sum(cardinality(granted)) > 0
       -- More GPUs in the scheduler's books are on a host that has no collector.
       AND (job.booked_gpus > sum(cardinality(granted))) IS NOT TRUE
       -- All of a job that is over within a few scans may have been missed.
       AND (bool_or(is_seen) OR max(ended_at - job.started_at) > interval '5 seconds')
)
SELECT job_key, 'warning', basis,
    format('It ended after %s s without using a GPU. %s %s', round(extract(epoch FROM ended_at - started_at)), held,
        CASE WHEN EXISTS (SELECT FROM process WHERE job_key = j.job_key AND opened_kfd)
            THEN 'It opened the driver, and made no queue and took no memory.'
            ELSE 'None of its processes opened the driver.' END),
    rules.remarked(rules.log_command(scheduler, job_id, job_name, account),
        'read its output to learn why it stopped; if it needs no GPU, ask for none')
FROM unused JOIN job j USING (job_key)
WHERE (SELECT bool_and(rules.saw_all(host_key, j.started_at, j.ended_at)) FROM job_host WHERE job_key = j.job_key)
  AND NOT EXISTS (
    SELECT FROM process p
    WHERE job_key = j.job_key AND (opened_kfd AND used IS NULL OR rules.has_kernels(process_key)))
