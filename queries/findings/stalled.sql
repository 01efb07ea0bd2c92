-- Did GPUs on which the job held memory do no work for five minutes? The longest stall is told, with those beside it.
WITH stall AS (
    SELECT s.job_key, s.host_key, h.host, s.node_id, s.during,
        first_value(s.during) OVER (
            PARTITION BY s.job_key ORDER BY upper(s.during) - lower(s.during) DESC, s.during) AS longest
    FROM cache.stall s JOIN job_host h USING (job_key, host_key)
    -- As an array, the keys are looked up one by one.
    WHERE s.job_key = ANY (ARRAY(SELECT job_key FROM job))
), per_host AS (
    SELECT job_key, host_key, host, longest,
        array_agg(DISTINCT node_id) FILTER (WHERE during && longest) AS nodes,
        count(*) FILTER (WHERE NOT during && longest) AS other_stalls,
        (array_agg(during ORDER BY upper(during) - lower(during) DESC, during) FILTER (WHERE during && longest))[1]
            AS during
    FROM stall
    GROUP BY job_key, host_key, host, longest
), told AS (
    SELECT job_key, host, other_stalls, cardinality(nodes) AS gpus, during = longest AS is_longest,
        format('On %s, %s%s held the job''s memory and did no work for %s minutes from %s.', host, rules.gpus(nodes),
            ' (' || lower(who) || ')', floor(extract(epoch FROM upper(during) - lower(during)) / 60),
            rules.utc(lower(during))) AS evidence
    FROM per_host s, LATERAL (
        SELECT CASE WHEN count(rank) > 0 THEN rules.who(array_agg(rank), 0) END AS who
        FROM process p
        WHERE (p.job_key, p.host_key) = (s.job_key, s.host_key) AND p.used && s.nodes
          AND p.started_at < upper(s.during) AND p.last_seen_at > lower(s.during)
    ) ranks
)
SELECT job_key, 'warning', 'observed',
    concat_ws(' ',
        rules.first_host(array_agg(evidence ORDER BY is_longest DESC, host) FILTER (WHERE gpus > 0)),
        CASE WHEN sum(gpus) < used.gpus_used
            THEN format('That is %s of the %s GPUs that it used.', sum(gpus), used.gpus_used)
            WHEN used.gpus_used > 1 THEN 'That is every GPU that it used.' END,
        'Stalls at other times: ' || nullif(sum(other_stalls), 0) || '.'),
    rules.remarked(rules.log_command(scheduler, job_id, job_name, account),
        'read in the job''s output what it waited for, and give that a timeout')
FROM told JOIN job USING (job_key), LATERAL (
    SELECT sum(cardinality(used)) AS gpus_used FROM job_host WHERE job_key = told.job_key
) used
GROUP BY job_key, scheduler, job_id, job_name, account, used.gpus_used
