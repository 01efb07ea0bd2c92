-- Which hosts should be taken out of service, why, and with what command?
-- They have an error on a card, or a degraded link. Those that a watcher sees drained or down are left out.
-- Running jobs go on under either command. gpuledger runs neither, and gives none if it knows no scheduler there.
WITH asked AS NOT MATERIALIZED (SELECT
    NULL::text AS cluster -- only this cluster
), ailing AS (
    SELECT f.cluster, host, host_key, string_agg(code, ', ' ORDER BY priority, code) AS codes,
        min(priority) AS priority,
        min(first_seen_at) AS since, string_agg(evidence, ' ' ORDER BY priority, code) AS reason
    FROM open_findings f, asked
    -- Draining does not mend a name that two machines have.
    WHERE host_key IS NOT NULL AND (severity = 'error' AND code <> 'DUPLICATE_HOST' OR code = 'LINK_DEGRADED')
      AND (asked.cluster IS NULL OR f.cluster = asked.cluster)
    GROUP BY f.cluster, host, host_key
)
SELECT a.cluster, a.host, codes, date_trunc('second', a.since) AS since,
    CASE coalesce(offer.scheduler, latest.scheduler)
        WHEN 'slurm' THEN format('scontrol update NodeName=%s State=DRAIN Reason=%L',
            rules.shell_word(coalesce(node, split_part(a.host, '.', 1))), 'gpuledger: ' || codes)
        WHEN 'kubernetes' THEN 'kubectl cordon ' || rules.shell_word(coalesce(node, a.host))
    END AS command,
    a.reason
FROM ailing a
LEFT JOIN (SELECT * FROM host_offers WHERE state <> 'removed') offer USING (host_key)
LEFT JOIN LATERAL (
    SELECT scheduler FROM job_hosts h JOIN jobs USING (job_key)
    WHERE host_key = a.host_key AND scheduler IN ('slurm', 'kubernetes')
    ORDER BY h.ended_at DESC LIMIT 1
) latest ON true
WHERE offer.state IN ('drained', 'down') IS NOT true
ORDER BY priority, a.cluster, a.host, command;
