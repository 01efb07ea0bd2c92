-- Moves each job's kernel totals to the day on which it last ran. Summing them is costly,
-- so a running job is summed again only when its counts have grown by half.
CREATE TEMP TABLE recounted ON COMMIT DROP AS
SELECT job_key, job.cluster, day, new.progress, new.parts
FROM taken LEFT JOIN job USING (job_key)
CROSS JOIN LATERAL (
    SELECT sum(progress) AS progress, sum(1 + num_nonnulls(derivation_key, rank)) AS parts
    FROM cache.process JOIN ledger.kernel_totals USING (process_key) WHERE job_key = taken.job_key
) new
LEFT JOIN LATERAL (SELECT day AS was_day, progress, parts FROM cache.job_kernels WHERE job_key = taken.job_key) was ON true
CROSS JOIN LATERAL (SELECT coalesce(job.last_seen_at::date, was_day, current_date) AS day) dated -- a trace may have no date
WHERE new.progress IS DISTINCT FROM was.progress AND (job.state = 'running' AND new.progress BETWEEN was.progress AND 1.5 * was.progress) IS NOT TRUE
   OR new.parts <> was.parts OR day <> was_day;

CREATE TEMP TABLE kernel_change ON COMMIT DROP AS
WITH old AS (DELETE FROM cache.job_kernels WHERE job_key = ANY (ARRAY(SELECT job_key FROM recounted)) RETURNING *)
SELECT cluster, day, sums, -1 AS sign FROM old;

WITH new AS (
    INSERT INTO cache.job_kernels
    SELECT job_key, cluster, day, progress, parts, ARRAY(
        SELECT ROW(kernel_key, coalesce(engine_id, 0), sum(calls),
            coalesce(round(sum(total_ns) * sum(calls) / nullif(sum(calls) FILTER (WHERE total_ns IS NOT NULL), 0)), 0))::cache.kernel_sum
        FROM rules.kernel_total WHERE job_key = recounted.job_key AND kernel_key IS NOT NULL AND calls IS NOT NULL
        GROUP BY kernel_key, coalesce(engine_id, 0))
    FROM recounted WHERE progress IS NOT NULL AND cluster IS NOT NULL
    RETURNING cluster, day, sums, 1 AS sign
)
INSERT INTO cache.kernel_day AS t
SELECT day, kernel_key, engine_id, cluster, sum(sign), sum(sign * calls), sum(sign * total_ns)
FROM (SELECT * FROM new UNION ALL SELECT * FROM kernel_change) either, unnest(sums)
GROUP BY day, kernel_key, engine_id, cluster
ON CONFLICT (day, kernel_key, engine_id, cluster) DO UPDATE
SET jobs = t.jobs + excluded.jobs, calls = t.calls + excluded.calls, total_ns = t.total_ns + excluded.total_ns;
