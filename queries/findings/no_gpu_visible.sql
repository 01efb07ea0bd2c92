-- Was the job granted GPUs on a host where HIP has none, in any of its processes or in a whole rank?
WITH judged AS (
    SELECT p.*, h.grant_basis, p.accessible <@ h.granted AS is_confined, is_blind,
        bool_and(is_blind) OVER (PARTITION BY job_key, host_key) AS host_is_blind,
        -- A batch script is no rank, and may well keep its own tools off the GPUs.
        is_blind AND rank IS NOT NULL AND step IS DISTINCT FROM 'batch' AND opened_kfd
            -- A coordinator is kept off the GPUs on purpose, while other ranks use them all.
            AND NOT (h.granted <@ h.used AND EXISTS (
                SELECT FROM jsonb_each_text(p.env) WHERE key LIKE '%\_VISIBLE\_DEVICES' AND value IN ('', '-1')))
            AS is_suspect
    FROM process p JOIN job_host h USING (job_key, host_key),
        LATERAL (SELECT coalesce(hip_nodes = '{}', false) AND coalesce(p.used, '{}') = '{}' AS is_blind) sight
    WHERE h.granted <> '{}' AND speaks_for_job AND step IS DISTINCT FROM 'extern'
), suspect_rank AS (
    SELECT *
    FROM (SELECT *, bool_or(is_suspect) OVER (PARTITION BY job_key, host_key, rank) AS has_suspect FROM judged) ranks
    WHERE has_suspect AND NOT host_is_blind
), in_step AS (
    SELECT r.job_key, r.host_key, r.host, r.rank, r.process_key, member.pid, basis, grant_basis, r.env, is_confined,
        is_suspect AND bool_and(is_blind) OVER (PARTITION BY r.job_key, r.host_key, member.step, r.rank)
            AS rank_is_blind
    FROM suspect_rank r, rules.members(r.process_key, r.group_key) member
), blind AS (
    SELECT job_key, host_key, host, rank, process_key, pid, basis, grant_basis, env, is_confined, process_count
    FROM judged WHERE host_is_blind
    UNION ALL
    SELECT job_key, host_key, host, rank, process_key, pid, basis, grant_basis, env, is_confined, 1
    FROM in_step WHERE rank_is_blind
), example AS MATERIALIZED ( -- so that it is picked once for each job
    SELECT DISTINCT ON (b.job_key) b.job_key, b.host, hidden_by,
        rules.fix_for_hidden(hidden_code, env, is_confined) AS fix
    FROM blind b JOIN chain c USING (process_key)
    ORDER BY b.job_key, b.host, b.rank, b.pid, c.hsa_index, c.granted DESC, c.accessible DESC, c.node_id
)
SELECT job_key, 'error', rules.weakest(rules.weaker(basis, grant_basis)),
    format('%s on %s had no GPU in HIP: %s.', rules.who(array_agg(rank), sum(process_count)),
        CASE count(DISTINCT host_key) WHEN 1 THEN example.host ELSE count(DISTINCT host_key) || ' hosts' END,
        hidden_by),
    fix
FROM blind JOIN example USING (job_key)
GROUP BY job_key, example.host, hidden_by, fix
