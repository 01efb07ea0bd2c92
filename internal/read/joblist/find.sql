-- Go fills in the filter's conditions, and the direction from the cursor. None of that is a user's text.
WITH matching AS MATERIALIZED ( -- so that the jobs are read once
    -- The job with the very id that was searched for comes first, as if it were of the far future.
    SELECT coalesce(submitted_at, started_at, 'epoch')
        + CASE WHEN job_id = @id THEN interval '200 years' ELSE '0' END AS at, left(job_id, 12) AS id, job_key AS key
    FROM jobs j
    WHERE %[1]s
), page AS (
    SELECT * FROM matching
    WHERE (at, id, key) %[2]s (@at, @first_id, @key::uuid)
    ORDER BY at %[3]s, id %[3]s, key %[3]s LIMIT @limit OFFSET @skip
)
SELECT count(*), count(*) FILTER (WHERE (at, id, key) %[2]s (@at, @first_id, @key::uuid)),
    ARRAY(SELECT ROW(at, id, key::text) FROM page ORDER BY at %[3]s, id %[3]s, key %[3]s)
FROM matching
