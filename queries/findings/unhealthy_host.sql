-- Did a host have a finding on its cards or a blind collector while the job ran there? The findings of hosts tell only
-- of the present, so this asks the same of the job's own time. What the job has a finding of its own for is left out.
WITH share AS (
    SELECT job_key, host_key, host, j.started_at, j.last_seen_at,
        ARRAY(SELECT pci_address FROM fault WHERE (job_key, host_key) = (h.job_key, h.host_key)) AS own_faults
    FROM job j JOIN job_host h USING (job_key)
    WHERE j.started_at <= j.last_seen_at
), ailment AS (
    SELECT job_key, host, found.evidence
    FROM share s, LATERAL (
        (
            SELECT format('HARDWARE_ERRORS (the card at %s, at %s)', pci_address, rules.utc(seen_at)) AS evidence
            FROM rules.error_rise
            WHERE host_key = s.host_key AND pci_address <> ALL (s.own_faults)
              AND seen_at BETWEEN s.started_at - rules.errors_count_for() AND s.last_seen_at
            ORDER BY seen_at DESC, pci_address LIMIT 1
        )
        UNION ALL
        SELECT format('GPU_MISSING (the card at %s)', min(pci_address))
        FROM rules.missing_card
        WHERE host_key = s.host_key AND valid_from <= s.last_seen_at AND (valid_to <= s.started_at) IS NOT TRUE
          AND (last_at < s.started_at - rules.card_missed_for()) IS NOT TRUE AND pci_address <> ALL (s.own_faults)
        HAVING count(*) > 0
        UNION ALL
        SELECT format('STRANDED_VRAM (the card at %s)', min(pci_address))
        FROM rules.stranded
        WHERE host_key = s.host_key AND cleared_at > s.started_at AND has_lasted
          AND first_at < s.last_seen_at AND last_at > s.started_at AND left_by IS DISTINCT FROM s.job_key
          AND NOT EXISTS (
            SELECT FROM dirt WHERE (job_key, host_key) = (s.job_key, s.host_key) AND nodes && node_ids AND is_stranded)
        HAVING count(*) > 0
        UNION ALL
        SELECT format('GPU_RESET (the card at %s)', min(pci_address))
        FROM rules.reset
        WHERE host_key = s.host_key AND pci_address <> ALL (s.own_faults)
          AND happened_at BETWEEN s.started_at - rules.errors_count_for() AND s.last_seen_at
        HAVING count(*) > 0
        UNION ALL
        SELECT format('LINK_DEGRADED (the card at %s)', min(pci_address))
        FROM rules.degraded_link l
        WHERE host_key = s.host_key AND since <= s.last_seen_at AND s.started_at < coalesce(until, (
            SELECT max(read_at) FROM ledger.run WHERE (host_key, boot_id) = (l.host_key, l.boot_id)))
        HAVING count(*) > 0
        UNION ALL
        SELECT 'FIRMWARE_DRIFT' FROM cache.drift
        WHERE host_key = s.host_key AND since <= s.last_seen_at AND (until <= greatest(since, s.started_at)) IS NOT TRUE
        HAVING count(*) > 0
        UNION ALL
        SELECT format('COLLECTOR_BLIND (since %s)', rules.utc(min(started_at))) FROM source_failures
        WHERE host_key = s.host_key AND is_blind
          AND started_at <= s.last_seen_at AND (is_open OR known_until > s.started_at)
        HAVING count(*) > 0
        OFFSET 0 -- so that each is looked up by its host
    ) found
), per_host AS (
    SELECT job_key, host,
        format('While the job ran, %s had %s.', host, string_agg(evidence, ' and ' ORDER BY evidence)) AS evidence
    FROM ailment
    GROUP BY job_key, host
)
SELECT job_key, 'advice', 'observed', rules.first_host(array_agg(evidence ORDER BY host)),
    rules.fix_to_avoid(scheduler, min(host), 'host_findings says whether it is still unwell')
FROM per_host JOIN job USING (job_key)
GROUP BY job_key, scheduler
