-- Finds the cards that were held back for much of a job's busy time, or that ran below their peers.
-- Healthy cards under a heavy load all meet their power limit, so that alone is not grave.
-- Reads:  job, cache.hour, cache.card_hour
-- Writes: throttled_card
INSERT INTO throttled_card (job_key, host_key, pci_address, is_grave, severity, words)
SELECT job_key, host_key, card, is_hot OR is_capped OR is_slow, greatest(heat, lone_power, ratio - 1, power / 100),
    concat_ws(', and ',
        'was held back by ' || nullif(concat_ws(' and by ',
            CASE WHEN is_hot THEN format('heat for %s%%', round(100 * heat)) END,
            CASE WHEN is_capped OR power >= 0.5 THEN format('its power limit for %s%%', round(100 * power)) END), '')
            || ' of its busy time',
        format('ran at %s MHz', round(clock))
            || CASE WHEN is_slow THEN format(', %s%% below the job''s other cards there,', round(100 - 100 / ratio))
                ELSE '' END
            || coalesce(' at up to ' || hottest || ' °C', ''))
FROM job j, LATERAL (
    SELECT host_key, card, sum(clock) / sum(working) AS clock, max(hottest) AS hottest,
        sum(by_heat) / sum(working) AS heat, sum(by_power) / sum(working) AS power,
        sum(lone_power) / sum(working) AS lone_power,
        CASE WHEN 2 * sum(own_clock) >= sum(clock) THEN sum(peer_clock) / sum(own_clock) END AS ratio
    FROM cache.hour h, LATERAL (
        SELECT card, working, clock, hottest, by_heat, by_power, lone_power, own_clock, peer_clock FROM cache.card_hour
        WHERE (host_key, hour, holder, model) = (h.host_key, h.hour, h.holder, h.model)
        OFFSET 0 -- so that each hour is looked up by its key
    ) of_hour
    WHERE h.job_key = j.job_key
    GROUP BY host_key, card
    HAVING sum(working) >= 60000
) card, LATERAL (
    SELECT heat >= 0.25 AS is_hot, lone_power >= 0.25 AS is_capped, coalesce(ratio >= 1.15, false) AS is_slow
) judged
WHERE is_hot OR is_capped OR is_slow OR power >= 0.5;
