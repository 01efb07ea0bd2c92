CREATE OR REPLACE VIEW job_cards_hourly AS
SELECT (SELECT job_id FROM cache.job WHERE job_key = h.job_key) AS job_id, job_key, cluster, host, host_key, hour,
    card AS pci_address, model, rules.hours(working) AS working_hours, clock / working::float8 AS clock_mhz,
    hottest AS hotspot_celsius, by_heat / nullif(judged, 0)::float8 AS heat_throttled,
    by_power / nullif(judged, 0)::float8 AS power_throttled,
    peer_clock / nullif(own_clock, 0)::float8 AS clock_ratio, 20 * peer_clock > 21 * own_clock AS is_behind
FROM cache.card_hour JOIN cache.hour h USING (host_key, hour, holder, model) JOIN ledger.host USING (host_key)
WHERE working > 0;

CALL rules.describe('job_cards_hourly',
    'How each card ran while a job kept it at least half busy, for each hour. It needs gpu_metrics, and is kept for '
    'good. Filter it by job or host.', $$
    hour: The start of the hour.
    working_hours: That time, for each of the job's GPUs or partitions on the card.
    clock_mhz: Its mean clock then.
    hotspot_celsius: The highest reading.
    heat_throttled, power_throttled: The part of the time in which it was held back, from 0 to 1; NULL if it does \
        not tell.
    clock_ratio: The median clock of the job's busy cards on that host, over its own. NULL if it had no such peer, or \
        is divided.
    is_behind: Whether that is above 1.05. Filtering on it is fast.
$$);
