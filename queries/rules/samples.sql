-- How the refresh reads a host's samples. Each function returns the whole windows that overlap the given time.

-- The key that the ingester gives a process. It can never change, since stored rows depend on it.
CREATE OR REPLACE FUNCTION rules.process_key(host uuid, boot uuid, pid integer, start_ticks bigint) RETURNS uuid
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT left(encode(sha256(
        host::text::bytea || '\x00'::bytea || boot::text::bytea || '\x00'::bytea
        || pid::text::bytea || '\x00'::bytea || start_ticks::text::bytea || '\x00'::bytea), 'hex'), 32)::uuid
$$;

-- A collector's window is two minutes long, so ten hold the end of the last one.
CREATE OR REPLACE FUNCTION rules.windows(host uuid, since timestamptz, until timestamptz) RETURNS SETOF ledger.samples
LANGUAGE sql STABLE PARALLEL SAFE ROWS 2 AS $$
    SELECT * FROM ledger.samples
    WHERE host_key = host AND stored_on >= since::date - 1
      AND upper(during) BETWEEN since AND until + interval '10 minutes' AND lower(during) <= until
    OFFSET 0 -- so that the times choose the partitions and bound the index scan
$$;

CREATE OR REPLACE FUNCTION rules.card_samples(host uuid, since timestamptz, until timestamptz)
RETURNS TABLE (
    boot_id uuid, topology_key uuid, pci_address text, sampled_at timestamptz, busy_percent integer, vram_bytes bigint,
    partition_busy smallint[])
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT w.boot_id, w.topology_key, card.address, lower(w.during) + t.offset_ms * interval '1 millisecond',
        nullif(t.busy, -1)::integer,
        rules.card_vram(t.vram, (
            SELECT c.model FROM cache.card c WHERE (c.topology_key, c.pci_address) = (w.topology_key, card.address))),
        rules.partitions_at(card.partition_busy, t.i, cardinality(w.offset_ms))
    FROM rules.windows(host, since, until) w, LATERAL (
        SELECT rules.card_address(c.domain, c.location_id) AS address, c.busy_percent, c.vram_bytes, c.partition_busy
        FROM unnest(w.cards, w.sensors) c
        OFFSET 0 -- so that an address is worked out once for each window
    ) card, LATERAL (
        SELECT unnest(w.offset_ms) AS offset_ms, generate_subscripts(w.offset_ms, 1) AS i,
            unnest(card.busy_percent) AS busy, unnest(card.vram_bytes) AS vram
    ) t
$$;

-- Each sample in which a process held memory on a GPU.
CREATE OR REPLACE FUNCTION rules.held_samples(host uuid, since timestamptz, until timestamptz)
RETURNS TABLE (
    boot_id uuid, topology_key uuid, pci_address text, node_id integer, process_key uuid, job_key uuid,
    sampled_at timestamptz, vram_bytes bigint)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT w.boot_id, w.topology_key, series.address, series.node_id, series.key, series.job,
        lower(w.during) + t.offset_ms * interval '1 millisecond', t.vram
    FROM rules.windows(host, since, until) w, LATERAL (
        SELECT p.node_id, p.vram_bytes, named.key,
            (SELECT c.job_key FROM cache.process c WHERE c.process_key = named.key) AS job,
            (SELECT g.pci_address FROM cache.gpu g WHERE (g.topology_key, g.node_id) = (w.topology_key, p.node_id))
                AS address
        FROM unnest(w.processes) p,
            LATERAL (SELECT rules.process_key(host, w.boot_id, p.pid, p.start_ticks) AS key) named
        OFFSET 0 -- so that these are looked up once for each window, and only if they are wanted
    ) series, LATERAL (
        SELECT unnest(w.offset_ms) AS offset_ms, unnest(series.vram_bytes) AS vram
    ) t
    WHERE t.vram > 0
$$;

-- Each card's memory, and the part of it that processes held.
CREATE OR REPLACE FUNCTION rules.card_memory(host uuid, since timestamptz, until timestamptz)
RETURNS TABLE (
    boot_id uuid, topology_key uuid, pci_address text, sampled_at timestamptz, vram_bytes bigint, owned_bytes bigint)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT s.boot_id, s.topology_key, s.pci_address, s.sampled_at, max(s.total), least(sum(s.owned), 2 ^ 52)::bigint
    FROM (
        SELECT c.boot_id, c.topology_key, c.pci_address, c.sampled_at, c.vram_bytes AS total, 0 AS owned
        FROM rules.card_samples(host, since, until) c
        UNION ALL
        SELECT h.boot_id, h.topology_key, h.pci_address, h.sampled_at, NULL, h.vram_bytes
        FROM rules.held_samples(host, since, until) h
    ) s
    -- Until a topology's GPUs are known, no process's memory can be put down to a card.
    WHERE s.pci_address IS NOT NULL
    GROUP BY s.boot_id, s.topology_key, s.pci_address, s.sampled_at
$$;

-- The same in outline, which is far less work: each window's most memory, and the least that processes held.
CREATE OR REPLACE FUNCTION rules.card_memory_bounds(host uuid, since timestamptz, until timestamptz)
RETURNS TABLE (most_bytes bigint, least_owned_bytes bigint)
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT bounds.*
    FROM rules.windows(host, since, until) w, LATERAL (
        SELECT max(s.total), least(sum(s.owned), 2 ^ 52)::bigint
        FROM (
            SELECT rules.card_address(c.domain, c.location_id) AS pci_address,
                (SELECT max(bytes) FROM unnest(c.vram_bytes) bytes) AS total, 0 AS owned
            FROM unnest(w.cards) c
            UNION ALL
            SELECT
                (SELECT pci_address FROM cache.gpu g WHERE (g.topology_key, g.node_id) = (w.topology_key, p.node_id)),
                NULL, (SELECT greatest(min(bytes), 0) FROM unnest(p.vram_bytes) bytes)
            FROM unnest(w.processes) p
        ) s
        GROUP BY s.pci_address
    ) bounds
$$;

-- Each card that did no work, or had a partition that did none, in some sample.
CREATE OR REPLACE FUNCTION rules.idle_cards(host uuid, since timestamptz, until timestamptz) RETURNS SETOF text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT rules.card_address(card.domain, card.location_id)
    FROM rules.windows(host, since, until) w, unnest(w.cards, w.sensors) card
    WHERE 0 = ANY (card.busy_percent || card.partition_busy)
$$;

-- Whether a running job need not be judged for a host's new samples: they come in order, show every card at work,
-- and the job has been judged for another host's since they began. So a wide job is judged as often as a narrow one.
CREATE OR REPLACE FUNCTION rules.is_routine_window(job uuid, host uuid, since timestamptz, until timestamptz)
RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM cache.stall_cursor WHERE job_key = job AND read_until > since)
        AND EXISTS (
            SELECT FROM cache.stall_cursor
            WHERE (job_key, host_key) = (job, host) AND read_until BETWEEN since - rules.sample_gap() AND since)
        AND NOT EXISTS (SELECT FROM rules.idle_cards(host, since, until));
END $$;
