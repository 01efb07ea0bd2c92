-- A job's findings and what lies behind them, earliest first. A finding has no time, so it stands at the job's start.
SELECT track, name, detail, started_at, ended_at
FROM (
    SELECT 'findings', code, evidence, started_at, NULL::timestamptz
    FROM job_findings JOIN jobs USING (job_key) WHERE job_key = $1
    UNION ALL
    SELECT concat_ws(' ', host, pci_address), event, detail, happened_at, NULL FROM job_timeline WHERE job_key = $1
    UNION ALL
    SELECT format('%s GPU %s', host, node_id), 'stalled', 'it held memory and did no work', started_at, ended_at
    FROM job_stalls WHERE job_key = $1
    UNION ALL
    SELECT host, 'no data', cause, started_at, ended_at FROM job_gaps WHERE job_key = $1 AND matters
) event (track, name, detail, started_at, ended_at)
WHERE started_at IS NOT NULL
ORDER BY started_at, track, name
