-- Folding replaces the kernel totals of a job's processes by the job's. All that the refresh reads stays,
-- so deriving history again gives the same findings.

-- Sums totals over processes and GPUs. Of each kernel's histogram it keeps the two percentiles that the views show.
CREATE OR REPLACE FUNCTION rules.summed_totals(processes uuid[]) RETURNS ledger.kernel_total[]
LANGUAGE sql STABLE AS $$
    WITH whole AS (
        SELECT unnest(totals) AS total, unnest(histograms) AS histogram FROM ledger.kernel_totals
        WHERE process_key = ANY (processes) AND job_totals IS NULL
    ), percentile AS (
        SELECT kernel_key, ARRAY(
            SELECT floor(16 * ln(rules.percentile_ns(parts, histograms, share)) / ln(2))::smallint
            FROM unnest('{0.5,0.99}'::float8[]) share) AS buckets
        FROM (
            SELECT (total).kernel_key, array_agg(total) AS parts, array_agg(histogram) AS histograms
            FROM whole GROUP BY 1
        ) kernel
    ), summed AS (
        -- Calls that were never timed stay apart, since the views count them at the mean of the others.
        SELECT kernel_key, engine_id, rules.as_bigint(sum(calls)) AS calls, rules.as_bigint(sum(timed)) AS timed,
            rules.as_bigint(sum(total_ns)) AS total_ns, rules.as_bigint(sum(correction_ns)) AS correction_ns,
            nullif(rules.as_bigint(sum(graph_calls)), 0) AS graph_calls,
            row_number() OVER (PARTITION BY kernel_key ORDER BY total_ns IS NULL, engine_id) = 1 AS is_first
        FROM (SELECT (total).* FROM whole) total
        GROUP BY kernel_key, engine_id, total_ns IS NULL
    )
    SELECT coalesce(array_agg(ROW(
        kernel_key, NULL, engine_id, calls, timed, total_ns,
        CASE WHEN has_histogram THEN buckets END, CASE WHEN has_histogram THEN ARRAY[0.75 * calls, 0.25 * calls] END,
        correction_ns, graph_calls)::ledger.kernel_total), '{}')
    FROM summed JOIN percentile USING (kernel_key),
        LATERAL (SELECT is_first AND buckets[1] IS NOT NULL AS has_histogram) shown
$$;

-- What stays with a process: the kernels that its GPU's pace is judged by, and those of hipDNN's engines.
CREATE OR REPLACE FUNCTION rules.kept_totals(totals ledger.kernel_total[], compared bigint[])
RETURNS ledger.kernel_total[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(
        SELECT ROW(kernel_key, node_id, engine_id, calls, timed, total_ns, NULL, NULL, correction_ns,
            nullif(graph_calls, 0))::ledger.kernel_total
        FROM unnest(totals) WHERE kernel_key = ANY (compared) OR engine_id IS NOT NULL)
$$;

-- Folds one job that ended more than so many days ago, and tells whether there was one.
-- Imports are left whole, as they are by retention.
CREATE OR REPLACE FUNCTION rules.fold_a_job(days integer) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    job uuid;
    processes uuid[];
    compared bigint[];
BEGIN
    UPDATE cache.job_kernels SET is_folded = true
    WHERE job_key = (
        SELECT job_key FROM cache.job_kernels k
        WHERE NOT is_folded AND day < current_date - days
          AND (SELECT NOT is_open FROM cache.job WHERE job_key = k.job_key)
          AND NOT EXISTS (SELECT FROM cache.stale_job WHERE job_key = k.job_key)
        ORDER BY day LIMIT 1
        FOR UPDATE SKIP LOCKED)
    RETURNING job_key INTO job;
    IF job IS NULL THEN
        RETURN false;
    END IF;

    processes := ARRAY(SELECT process_key FROM rules.process WHERE job_key = job AND NOT from_trace);
    compared := CASE WHEN EXISTS (SELECT FROM cache.pace WHERE job_key = job) THEN rules.compared_kernels(job) END;

    -- The rows are locked, so that none changes between being summed and being emptied.
    PERFORM FROM ledger.kernel_totals WHERE process_key = ANY (processes) FOR UPDATE;
    UPDATE ledger.kernel_totals k
    SET totals = rules.kept_totals(totals, compared), histograms = NULL,
        job_totals = CASE place WHEN 1 THEN rules.summed_totals(processes) ELSE '{}' END
    FROM (
        SELECT process_key, session, part, row_number() OVER () AS place FROM ledger.kernel_totals
        WHERE process_key = ANY (processes) AND job_totals IS NULL
    ) whole
    WHERE (k.process_key, k.session, k.part) = (whole.process_key, whole.session, whole.part);

    DELETE FROM ledger.device WHERE process_key = ANY (processes);
    RETURN true;
END $$;
