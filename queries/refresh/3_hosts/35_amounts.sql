-- Works out for how long cards were present, granted and touched in those hours.
CREATE TEMP TABLE watched ON COMMIT DROP AS
SELECT host_key, range_agg(covered) AS covered, range_agg(known) AS known FROM slice GROUP BY host_key;

CREATE TEMP TABLE stretch ON COMMIT DROP AS
SELECT s.host_key, owner_key, kind, topology_key, nodes, pid, start_ticks, holder, account, user_name, multirange(during) * known AS during
FROM watched, LATERAL (
    SELECT * FROM cache.stretch WHERE host_key = watched.host_key AND upper(during) > lower(known) AND during && known OFFSET 0
) s;
CREATE INDEX ON stretch (host_key, holder);
ANALYZE watched (host_key), stretch (host_key, holder, kind, pid);

-- When each job held each GPU or partition. The host's own row says when the card was there.
CREATE TEMP TABLE hold ON COMMIT DROP AS
SELECT host_key, coalesce(holder, host_key) AS holder, model, card, node_id, share,
    coalesce(range_agg(during) FILTER (WHERE kind IN ('grant', 'unused')), '{}') AS granted,
    coalesce(range_agg(during) FILTER (WHERE kind = 'unused'), '{}') AS unused,
    coalesce(range_agg(during) FILTER (WHERE kind = 'use'), '{}') AS touched,
    range_agg(range_agg(during) FILTER (WHERE kind = 'topology')) OVER (PARTITION BY host_key, model, card) AS there
FROM stretch, LATERAL (
    SELECT model, coalesce(pci_address, node_id::text) AS card, node_id, share
    FROM cache.gpu WHERE topology_key = stretch.topology_key AND node_id = ANY (nodes) AND kind <> 'topology'
    UNION ALL
    SELECT model, coalesce(pci_address, node_ids[1]::text), NULL, 1 FROM cache.card WHERE topology_key = stretch.topology_key AND kind = 'topology'
    OFFSET 0
) gpu
GROUP BY 1, 2, 3, 4, 5, 6;
ANALYZE hold (host_key, holder, card);

CREATE TEMP TABLE amount ON COMMIT DROP AS
WITH seen AS MATERIALIZED (
    SELECT host_key, holder, model, card, node_id, share, granted * there * covered AS granted, touched * there * covered AS touched,
        unused * there * covered AS unused, CASE WHEN holder = host_key THEN there * covered END AS present,
        CASE WHEN holder = host_key THEN there ELSE (granted + touched) * there END - covered AS no_data
    FROM hold JOIN watched USING (host_key)
), times AS (
    SELECT host_key, holder, model, share, present, granted, touched, unused, no_data FROM seen
    UNION ALL
    -- For the host, a GPU that two jobs hold counts once.
    SELECT host_key, host_key, model, share, NULL, range_agg(granted), range_agg(touched), range_agg(unused) - range_agg(touched), NULL
    FROM seen WHERE holder <> host_key GROUP BY host_key, model, card, node_id, share
), piece AS (
    SELECT host_key, holder, model, measure, piece, sum(share) AS cards
    FROM (
        SELECT host_key, holder, model, share, measure, unnest(during) AS piece
        FROM times, LATERAL (VALUES ('present', present), ('granted', granted), ('touched', touched), ('idle', granted - touched),
            ('unused', unused), ('no_data', no_data)) measures (measure, during)
    ) unnested
    GROUP BY host_key, holder, model, measure, piece
)
SELECT host_key, hour, holder, model, measure,
    round(cards * 1000 * date_part('epoch', least(upper(piece), hour + interval '1 hour') - greatest(lower(piece), hour))) AS amount
FROM piece, rules.hours_of(piece) hour;
