-- Works out for how long cards were present, granted and touched in each of those hours.
-- Reads:  hold, watched
-- Writes: amount
INSERT INTO amount (host_key, hour, holder, model, measure, amount)
WITH seen AS MATERIALIZED ( -- so that each of these times is worked out once
    SELECT host_key, holder, model, card, node_id, share,
        CASE WHEN holder = host_key THEN there * covered END AS present,
        granted * there * covered AS granted,
        touched * there * covered AS touched,
        unused * there * covered AS unused,
        CASE WHEN holder = host_key THEN there ELSE (granted + touched) * there END - covered AS no_data
    FROM hold JOIN watched USING (host_key)
), times AS (
    SELECT host_key, holder, model, share, present, granted, touched, unused, no_data FROM seen
    UNION ALL
    -- For the host, a GPU that two jobs hold counts once.
    SELECT host_key, host_key, model, share, NULL, range_agg(granted), range_agg(touched),
        range_agg(unused) - range_agg(touched), NULL
    FROM seen WHERE holder <> host_key
    GROUP BY host_key, model, card, node_id, share
), piece AS (
    SELECT host_key, holder, model, measure, piece, sum(share) AS cards
    FROM (
        SELECT host_key, holder, model, share, measure, unnest(during) AS piece
        FROM times, LATERAL (VALUES
            ('present', present), ('granted', granted), ('touched', touched), ('idle', granted - touched),
            ('unused', unused), ('no_data', no_data)) measures (measure, during)
    ) unnested
    GROUP BY host_key, holder, model, measure, piece
)
SELECT host_key, hour, holder, model, measure,
    round(cards * 1000 * date_part('epoch',
        least(upper(piece), hour + interval '1 hour') - greatest(lower(piece), hour)))
FROM piece, rules.hours_of(piece) hour;
