-- A page of the jobs whose id, name, user or account holds the search, or that ran on the host or raised
-- the finding that it names. The job with that very id comes first, and then the newest.
SELECT ARRAY(
    SELECT job_key
    FROM jobs
    WHERE (@search = ''
            OR strpos(lower(concat_ws(E'\n', label, job_id, array_id, job_name, user_name, account)),
                lower(@search)) > 0
            OR job_key IN (
                SELECT job_key FROM job_hosts WHERE lower(host) = lower(@search)
                UNION ALL
                SELECT job_key FROM job_findings WHERE code = upper(@search)))
        AND (@show NOT IN ('running', 'pending') OR state = @show)
        AND (@show <> 'findings' OR job_key IN (SELECT job_key FROM job_findings WHERE severity <> 'advice'))
    ORDER BY job_id = @search DESC, coalesce(started_at, submitted_at) DESC NULLS LAST, job_key
    LIMIT @limit OFFSET @offset
) AS keys
