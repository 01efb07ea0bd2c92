-- Works out for how long cards were present, granted and touched in each of those hours.
-- Reads:  hold, watched, stretch
-- Writes: amount
INSERT INTO amount (host_key, hour, holder, model, measure, amount)
WITH settled AS (
    -- A GPU that any job was granted or touched is accounted for.
    SELECT host_key, holder, model, card, part, share, granted, unused, touched, there,
        unknown - range_agg(granted + touched) OVER (PARTITION BY host_key, model, card, part, share) AS unknown
    FROM hold
), seen AS MATERIALIZED ( -- so that each of these times is worked out once
    SELECT host_key, holder, model, card, part, share,
        CASE WHEN part IS NULL THEN there * covered END AS present,
        granted * there * covered AS granted,
        touched * there * covered AS touched,
        unused * there * covered AS unused,
        unknown * there * covered AS unknown,
        CASE WHEN part IS NULL THEN there ELSE (granted + touched + unknown) * there END - covered AS no_data
    FROM settled JOIN watched USING (host_key)
), booked AS (
    SELECT host_key, holder, range_agg(during) AS booked FROM stretch WHERE kind = 'booked' GROUP BY host_key, holder
), times AS (
    -- A job has data for the time that the scheduler accounts for.
    SELECT host_key, holder, model, share, present, granted, touched, unused,
        unknown - coalesce(booked, '{}') AS unknown, no_data - coalesce(booked, '{}') AS no_data
    FROM seen LEFT JOIN booked USING (host_key, holder) WHERE holder <> host_key OR part IS NULL
    UNION ALL
    -- For the host, a GPU that two jobs hold counts once.
    SELECT host_key, host_key, model, share, NULL, range_agg(granted), range_agg(touched),
        range_agg(unused) - range_agg(touched), range_agg(unknown), NULL
    FROM seen WHERE part IS NOT NULL
    GROUP BY host_key, model, card, part, share
), piece AS (
    SELECT host_key, holder, model, measure, piece, sum(share) AS cards
    FROM (
        SELECT host_key, holder, model, share, measure, unnest(during) AS piece
        FROM times, LATERAL (VALUES
            ('present', present), ('granted', granted), ('touched', touched), ('idle', granted - touched),
            ('unused', unused), ('unknown_grant', unknown), ('no_data', no_data)) measures (measure, during)
    ) unnested
    GROUP BY host_key, holder, model, measure, piece
)
SELECT host_key, hour, holder, model, measure,
    round(cards * 1000 * date_part('epoch',
        least(upper(piece), hour + interval '1 hour') - greatest(lower(piece), hour)))
FROM piece, rules.hours_of(piece) hour;
