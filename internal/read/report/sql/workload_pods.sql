SELECT pod_rank, role, to_json(j) AS job, (1e9 * extract(epoch FROM waited))::bigint AS waited_ns,
    judged.verdict AS outcome, judged.summary AS verdict,
    (SELECT number_list(array_agg(rank)) FROM processes WHERE job_key = w.job_key) AS ranks,
    ARRAY(SELECT to_json(f) FROM job_findings f WHERE job_key = w.job_key ORDER BY priority, code) AS findings
FROM workload_pods w
CROSS JOIN LATERAL (
    SELECT * FROM jobs WHERE job_key = w.job_key
    OFFSET 0 -- by its key for each pod, here and below
) j
CROSS JOIN LATERAL (SELECT waited FROM job_requests WHERE job_key = w.job_key OFFSET 0) request
CROSS JOIN LATERAL (SELECT verdict, summary FROM job_verdicts WHERE job_key = w.job_key OFFSET 0) judged
WHERE workload_id = $1 AND w.cluster = $2
ORDER BY pod_rank, j.submitted_at, j.job_name
