-- The verdict and its findings, in one statement so that they agree.
SELECT summary AS verdict, verdict AS outcome, cause, headline, doubt,
    ARRAY(SELECT to_json(f) FROM job_findings f WHERE job_key = $1 ORDER BY priority, code) AS findings
FROM job_verdicts
WHERE job_key = $1
