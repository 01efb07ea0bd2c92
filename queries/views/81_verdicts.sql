-- Whether a job did not fail, as far as its scheduler has said. A state that is not listed here is no such word.
CREATE OR REPLACE FUNCTION rules.did_not_fail(scheduler_state text, exit_code text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN scheduler_state IS NULL OR scheduler_state = 'COMPLETED' THEN coalesce(exit_code = '0:0', true)
        ELSE split_part(scheduler_state, ' ', 1) IN (
            'PENDING', 'CONFIGURING', 'RUNNING', 'SUSPENDED', 'RESIZING', 'COMPLETING', 'CANCELLED', 'TIMEOUT',
            'PREEMPTED')
    END
$$;

-- The first reason why each job cannot be called clean, or NULL. All that it reads outlives the samples.
-- The cheap tests come first, and each subquery runs only if it is reached.
CREATE OR REPLACE VIEW rules.doubt AS
SELECT j.job_key, CASE
    WHEN j.started_at IS NULL AND j.scheduler_state IN ('PENDING', 'CANCELLED') THEN 'not_started'
    WHEN j.process_count = 0 THEN 'only_accounting'
    -- A running job waits for the refresh after each window of samples, so only a long wait counts.
    WHEN (judged.had_ended, judged.scheduler_state) IS DISTINCT FROM (NOT j.is_open, j.scheduler_state)
        OR (SELECT since < now() - interval '10 minutes' FROM cache.stale_job WHERE job_key = j.job_key)
        OR (SELECT true FROM cache.skipped_id WHERE job_id = j.job_id LIMIT 1) THEN 'not_judged'
    WHEN judged.only_traced THEN 'only_traces'
    WHEN NOT rules.did_not_fail(j.scheduler_state, j.exit_code) THEN 'no_success'
    WHEN judged.chain_unknown THEN 'no_chain'
    ELSE coalesce(
        -- A job needs no probe to be clean, so it needs none of the probe's timings.
        (
            SELECT kind FROM job_gaps
            WHERE job_key = j.job_key AND matters AND kind NOT IN ('timings_lost', 'no_probe')
            ORDER BY kind LIMIT 1 -- For min(kind), Postgres would plan the view three times.
        ),
        (
            SELECT CASE WHEN state = 'unknown' THEN 'end_unseen'
                WHEN last_seen_at - started_at < interval '30 seconds' THEN 'too_short'
            END
            FROM rules.job WHERE job_key = j.job_key
        ),
        (
            SELECT CASE WHEN count(granted) = count(*) AND sum(cardinality(granted)) < j.booked_gpus THEN 'gpus_unseen'
                WHEN bool_and(used = '{}') THEN 'no_use'
            END
            FROM cache.job_host WHERE job_key = j.job_key
        ),
        -- HARDWARE_FAULT leaves out errors that may be older than the job. Few hosts have any, so that is asked first.
        CASE WHEN (
            SELECT true FROM cache.job_host JOIN rules.grave_error_rise USING (host_key)
            WHERE job_key = j.job_key AND seen_at >= j.started_at LIMIT 1
        ) THEN (SELECT 'card_errors' FROM job_errors WHERE job_key = j.job_key AND greatest(uncorrectable, deferred) > 0
            LIMIT 1)
        END,
        (
            SELECT CASE WHEN (2 * sum(sampled) > sum(touched)) IS NOT TRUE THEN 'no_samples' END
            FROM cache.job_usage WHERE job_key = j.job_key
        ))
    END AS code
FROM cache.job j LEFT JOIN cache.judgement judged USING (job_key);

CREATE OR REPLACE FUNCTION rules.doubt_in_words(code text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE code
        WHEN 'not_started' THEN 'it has not started'
        WHEN 'only_accounting' THEN 'only the scheduler''s accounting knows of it'
        WHEN 'not_judged' THEN 'the refresh has not judged it yet, or has skipped it'
        WHEN 'only_traces' THEN 'only traces know of its processes'
        WHEN 'no_success' THEN 'the scheduler does not say that it ended well'
        WHEN 'no_chain' THEN 'nothing tells which GPUs it was given or could see'
        WHEN 'blind' THEN 'part of it was not recorded: a collector could not list processes'
        WHEN 'duplicate_host' THEN 'two machines reported under the name of one of its hosts'
        WHEN 'messages_lost' THEN 'part of it was not recorded: messages of a collector are missing'
        WHEN 'no_collector' THEN 'part of it was not recorded: one of its hosts has no collector'
        WHEN 'source_failed' THEN 'part of it was not recorded: a collector could not read one of its sources'
        WHEN 'unwatched' THEN 'part of it was not recorded: no collector was watching'
        WHEN 'end_unseen' THEN 'its end was not seen'
        WHEN 'too_short' THEN 'it was seen for less than 30 seconds'
        WHEN 'gpus_unseen' THEN 'the scheduler gave it more GPUs than collectors saw it hold'
        WHEN 'no_use' THEN 'it was not seen to use a GPU'
        WHEN 'card_errors' THEN 'one of its cards showed uncorrectable or deferred errors, which may be older than it'
        WHEN 'no_samples' THEN 'there are samples of its GPUs'' load for no more than half of its time'
        ELSE code
    END
$$;

CREATE OR REPLACE VIEW job_verdicts AS
SELECT j.job_key, j.job_id,
    CASE WHEN errors > 0 THEN 'error'
        WHEN warnings > 0 THEN 'warning'
        WHEN doubt.code IS NULL THEN 'clean'
        ELSE 'unknown'
    END AS verdict,
    cause,
    CASE WHEN headline IS NOT NULL
            THEN format('%s; the cause lies with the %s (%s)',
                concat_ws(' and ', rules.tally(errors, 'error'), rules.tally(warnings, 'warning')), cause, headline)
        WHEN doubt.code IS NOT NULL THEN 'no verdict, as ' || rules.doubt_in_words(doubt.code)
        WHEN j.is_open THEN 'nothing wrong was found so far'
        ELSE 'nothing wrong was found'
    END AS summary,
    headline, doubt.code AS doubt
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT count(*) FILTER (WHERE severity = 'error') AS errors,
        count(*) FILTER (WHERE severity = 'warning') AS warnings,
        (array_agg(code ORDER BY priority, code))[1] AS headline,
        (array_agg(cause ORDER BY priority, code))[1] AS cause
    FROM job_findings
    WHERE job_key = j.job_key AND severity <> 'advice'
) found
LEFT JOIN LATERAL (
    SELECT code FROM rules.doubt WHERE job_key = j.job_key AND headline IS NULL
    OFFSET 0 -- so that it is worked out once for a job, and not at all for one with a finding
) doubt ON true;

CALL rules.describe('job_verdicts', 'One row a job: how it went, and with whom the cause lies.', $$
    verdict: error or warning, as its gravest finding; else clean if it was watched and did not fail; else unknown. \
        Advice alone leaves a job clean.
    cause: job, site or hardware, as its headline's; NULL if it has none.
    summary: The verdict in plain words. For unknown it says what is missing.
    headline: The code of the finding to mend first.
    doubt: Why it is unknown: not_started, only_accounting, only_traces, not_judged, no_success, no_chain, a kind of \
        job_gaps, end_unseen, too_short, gpus_unseen, no_use, card_errors or no_samples.
$$);
