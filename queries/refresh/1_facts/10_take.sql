-- Takes the oldest marks.
CREATE TEMP TABLE mark ON COMMIT DROP AS
WITH taken AS (
    DELETE FROM cache.mark
    WHERE id = ANY (ARRAY(SELECT id FROM cache.mark ORDER BY id LIMIT current_setting('gpuledger.marks')::integer))
    RETURNING *
)
SELECT * FROM taken;
