-- Go fills in how the jobs are read, the filter's conditions, and the direction from the cursor.
-- None of that is a user's text.
WITH matching AS %[1]s (
    -- The job with the very id that was searched for comes first, as if it were of the far future.
    SELECT CASE WHEN @id <> '' AND job_id = @id THEN coalesce(submitted_at, started_at, 'epoch') + interval '200 years'
            ELSE coalesce(submitted_at, started_at, 'epoch') END AS at,
        left(job_id, 12) AS id, job_key AS key
    FROM jobs j
    WHERE %[2]s
    %[3]s
), page AS (
    SELECT * FROM matching
    WHERE at %[4]s= @at AND (at, id, key) %[4]s (@at, @first_id, @key::uuid)
    ORDER BY at %[5]s, id %[5]s, key %[5]s LIMIT @limit OFFSET @skip
)
SELECT total, ahead, ARRAY(SELECT ROW(at, id, key::text) FROM page ORDER BY at %[5]s, id %[5]s, key %[5]s)
FROM (
    SELECT count(*) AS total, count(*) FILTER (WHERE (at, id, key) %[4]s (@at, @first_id, @key::uuid)) AS ahead
    FROM matching
) counted
