-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE ledger.samples, ledger.error_counts, cache.hour, cache.capacity_hour, cache.usage_day, cache.job_usage;

-- As in schema.SensorSeries.
CREATE TYPE ledger.sensor_series AS (
    hotspot_celsius     smallint[],
    memory_celsius      smallint[],
    clock_mhz           smallint[],
    memory_clock_mhz    smallint[],
    memory_busy_percent smallint[],
    joules              integer[],
    by_power            smallint[],
    by_chip_heat        smallint[],
    by_memory_heat      smallint[],
    by_regulator_heat   smallint[],
    by_prochot          smallint[],
    partition_busy      smallint[],
    pcie_replays        bigint,
    xgmi_read_kb        bigint,
    xgmi_written_kb     bigint
);
ALTER TABLE ledger.samples ADD COLUMN sensors ledger.sensor_series[] COMPRESSION lz4;

ALTER TABLE ledger.error_counts ADD COLUMN retired_pages bigint, ADD COLUMN unchanged_at_ns bigint;

CREATE TABLE ledger.card_event (
    host_key    uuid,
    boot_id     uuid,
    sequence    bigint,
    event       text CHECK (event ~ '^[a-z_]{1,40}$'),
    at_ns       bigint NOT NULL,
    happened_at timestamptz NOT NULL,
    domain      bigint,
    location_id bigint,
    logged_pid  integer,
    part        text CHECK (part ~ '^[A-Za-z0-9_.]{1,40}$'),
    address     text CHECK (address ~ '^0x[0-9a-f]{1,16}$'),
    count       bigint,
    PRIMARY KEY (host_key, boot_id, sequence, event)
);
CREATE INDEX ON ledger.card_event (host_key, happened_at);
CREATE INDEX resets ON ledger.card_event (happened_at)
    WHERE event IN ('reset_began', 'reset_succeeded', 'reset_failed');

CREATE TABLE ledger.card_links (
    host_key    uuid NOT NULL,
    boot_id     uuid NOT NULL,
    run_id      uuid NOT NULL,
    uptime_ns   bigint NOT NULL,
    read_at     timestamptz NOT NULL,
    domain      bigint NOT NULL,
    location_id bigint NOT NULL,
    bus         text NOT NULL CHECK (bus IN ('pcie', 'xgmi')),
    up          smallint NOT NULL,
    down        smallint
);
CREATE INDEX ON ledger.card_links (host_key, boot_id, bus, location_id, uptime_ns);
CREATE INDEX doubtful_links ON ledger.card_links (host_key) WHERE down > 0 OR bus = 'pcie' AND up < 16;

-- In millijoules. It comes from the samples, and outlives them.
ALTER TABLE cache.hour ADD COLUMN energy bigint NOT NULL DEFAULT 0;
ALTER TABLE cache.usage_day ADD COLUMN energy bigint NOT NULL DEFAULT 0;
ALTER TABLE cache.job_usage ADD COLUMN energy bigint NOT NULL DEFAULT 0;
ALTER TABLE cache.capacity_hour
    ADD COLUMN energy     bigint NOT NULL DEFAULT 0,
    ADD COLUMN job_energy bigint NOT NULL DEFAULT 0;

-- How each card ran while a job kept it busy. The key is that of cache.hour, and the card. It outlives the samples.
-- Times are milliseconds, for each GPU or partition of the job.
CREATE TABLE cache.card_hour (
    host_key   uuid,
    hour       timestamptz,
    holder     uuid,
    model      text,
    card       text,
    working    bigint NOT NULL,
    clock      bigint NOT NULL, -- that time, multiplied by its MHz
    judged     bigint NOT NULL, -- the part of it in which the card told whether it was held back
    by_heat    bigint NOT NULL,
    by_power   bigint NOT NULL,
    lone_power bigint NOT NULL, -- what it was held back by power beyond the host's other busy cards
    own_clock  bigint NOT NULL, -- the part of clock from when the job had other busy cards on the host
    peer_clock bigint NOT NULL, -- the same for the median of its cards there
    hottest    smallint,
    hot_since  timestamptz,     -- the first sample that was held back by heat
    PRIMARY KEY (host_key, hour, holder, model, card)
) WITH (fillfactor = 90);
CREATE INDEX slow_cards ON cache.card_hour (hour) WHERE 20 * peer_clock > 21 * own_clock;
