-- Where only a variable names a process's job, it cannot move the process into another uid's job. Such processes get
-- a job of their own, whose id is ID~UID.
-- Needs:  sighting, reopened_job
-- Reads:  sighting, claim, reopened_job, ledger.process
-- Writes: claim, sighting, cache.split_job
DELETE FROM cache.split_job
-- As an array, the keys are looked up one by one.
WHERE job_key = ANY (ARRAY(SELECT job_key FROM reopened_job));

INSERT INTO claim (process_key, job_key, uid, is_proven, user_name, started_at)
SELECT process_key, job_key, uid, is_proven, user_name, started_at
FROM (
    SELECT s.process_key, s.job_key, coalesce(p.claimed_by, p.uid) AS uid, p.claimed_by IS NULL AS is_proven,
        p.user_name, p.step, s.started_at,
        bool_or(p.claimed_by IS NOT NULL) OVER (PARTITION BY s.job_key) AS is_claimed
    FROM sighting s, LATERAL (
        SELECT claimed_by, uid, user_name, step FROM ledger.process WHERE process_key = s.process_key
        OFFSET 0 -- so that it is looked up by its key
    ) p
    WHERE rules.is_scheduled(s.scheduler)
) member
-- Root works in every user's jobs: it runs their extern steps, prologs and containers.
WHERE is_claimed AND (uid <> 0 OR uid = 0 AND is_proven AND step IS DISTINCT FROM 'extern');

-- A job belongs to the uids that the kernel shows in it. If there are none, it is that of the user in the
-- scheduler's accounting, or else of the first to name it.
WITH claimant AS (
    SELECT job_key, uid, bool_or(is_proven) AS is_proven,
        row_number() OVER (
            PARTITION BY job_key
            ORDER BY bool_or(is_proven) DESC, bool_or(booked.job_key IS NOT NULL) DESC, min(started_at), uid) AS place
    FROM claim
    LEFT JOIN (SELECT DISTINCT job_key, user_name FROM sighting WHERE process_key IS NULL) booked
        USING (job_key, user_name)
    GROUP BY job_key, uid
), stranger AS (
    SELECT process_key, uid FROM claim JOIN claimant USING (job_key, uid) WHERE place > 1 AND NOT claimant.is_proven
), split AS (
    UPDATE sighting s
    SET job_id = s.job_id || '~' || uid, job_key = rules.split_job_key(s.job_key, uid)
    FROM stranger
    WHERE s.process_key = stranger.process_key
    RETURNING s.job_key, s.job_id, left(s.job_id, -length('~' || uid)) AS claimed_id
)
INSERT INTO cache.split_job (job_key, job_id, claimed_id)
SELECT DISTINCT job_key, job_id, claimed_id FROM split
ON CONFLICT DO NOTHING;
