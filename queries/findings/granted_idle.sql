-- Did a granted GPU stay untouched for the five minutes or more that a collector watched the job?
WITH short AS MATERIALIZED ( -- so that runs are read only for these hosts
    SELECT * FROM job_host WHERE NOT granted <@ used
), idle AS (
    SELECT h.job_key, h.host, h.grant_basis, ARRAY(SELECT unnest(h.granted) EXCEPT SELECT unnest(h.used)) AS nodes,
        j.scheduler, watched, j.last_seen_at - j.started_at AS lasted
    FROM short h JOIN job j USING (job_key), rules.time_watched(h.host_key, j.started_at, j.last_seen_at) watched
    WHERE watched >= interval '5 minutes'
      AND NOT EXISTS (
        SELECT FROM process p
        WHERE (p.job_key, p.host_key) = (h.job_key, h.host_key) AND p.opened_kfd AND p.used IS NULL)
      AND NOT rules.was_blind(h.host_key, j.started_at, j.last_seen_at)
)
SELECT job_key, 'warning', rules.weakest(CASE WHEN watched < 0.99 * lasted THEN 'inferred' ELSE grant_basis END),
    rules.first_host(array_agg(format('On %s, %s had no queue and no memory in the %s minutes that were watched.',
        host, rules.gpus(nodes), floor(extract(epoch FROM watched) / 60)) ORDER BY host)),
    (
        SELECT rules.fix_to_ask_for(scheduler, sum(cardinality(used)), max(cardinality(used)),
            CASE sum(cardinality(used)) WHEN 0 THEN 'it used none' ELSE 'as many as it used' END)
        FROM job_host WHERE job_key = idle.job_key)
FROM idle
GROUP BY job_key, scheduler
