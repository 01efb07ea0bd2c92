-- Was the job granted GPUs on a host where HIP has none, in any of its processes or in a whole rank?
WITH judged AS (
    SELECT p.*, h.grant_basis, p.accessible <@ h.granted AS is_confined,
        -- A coordinator is kept off the GPUs on purpose, while other ranks use them all.
        h.granted <@ h.used AND EXISTS (
            SELECT FROM jsonb_each_text(p.env) WHERE key LIKE '%\_VISIBLE\_DEVICES' AND value IN ('', '-1')) AS stands_aside,
        coalesce(hip_nodes = '{}', false) AND coalesce(p.used, '{}') = '{}' AS is_blind
    FROM process p JOIN job_host h USING (job_key, host_key)
    WHERE h.granted <> '{}' AND speaks_for_job AND step IS DISTINCT FROM 'extern'
), grouped AS (
    SELECT *, bool_and(is_blind) OVER (PARTITION BY job_key, host_key) AS host_is_blind,
        -- A batch script is no rank, and may well keep its own tools off the GPUs.
        rank IS NOT NULL AND step IS DISTINCT FROM 'batch' AND opened_kfd AND stands_aside IS NOT TRUE
            AND bool_and(is_blind) OVER (PARTITION BY job_key, host_key, step, rank) AS rank_is_blind
    FROM judged
), blind AS (
    SELECT * FROM grouped WHERE host_is_blind OR rank_is_blind
), example AS (
    SELECT DISTINCT ON (b.job_key) b.job_key, b.host, hidden_by, rules.unhide(hidden_by, env, is_confined) AS fix
    FROM blind b JOIN chain c USING (process_key)
    ORDER BY b.job_key, b.host, b.rank, b.pid, c.hsa_index, c.granted DESC, c.accessible DESC, c.node_id
)
SELECT job_key, 'error', rules.weakest(rules.weaker(basis, grant_basis)),
    format('%s on %s had no GPU in HIP: %s.', rules.who(array_agg(rank), count(*)),
        CASE count(DISTINCT host_key) WHEN 1 THEN example.host ELSE count(DISTINCT host_key) || ' hosts' END, hidden_by),
    fix
FROM blind JOIN example USING (job_key)
GROUP BY job_key, example.host, hidden_by, fix
