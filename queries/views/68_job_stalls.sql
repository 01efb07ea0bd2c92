CREATE OR REPLACE VIEW job_stalls AS
SELECT j.job_id, s.job_key, h.cluster, h.host, s.host_key, share.topology_key, s.node_id,
    lower(s.during) AS started_at, upper(s.during) AS ended_at, s.during
FROM cache.stall s
JOIN cache.job j USING (job_key)
JOIN cache.job_host share USING (job_key, host_key)
JOIN ledger.host h USING (host_key);

CALL rules.describe('job_stalls',
    'The stretches behind STALLED: a job held memory on a GPU that did no work for five minutes or more. '
    'They are kept for good, and those of one job and GPU never overlap.', $$
    started_at: The first idle sample.
    ended_at: The last idle sample so far.
    during: From the one to the other.
$$);
