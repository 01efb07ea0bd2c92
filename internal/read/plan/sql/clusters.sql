-- The clusters of which a scheduler's record tells when jobs were submitted.
SELECT cluster, min(ready_at) AS first_at, max(ready_at) AS last_at
FROM job_waits
WHERE outcome = 'started'
GROUP BY cluster
ORDER BY cluster
