-- The working tables of the stage hosts. They are private to a connection, and each commit empties them.
-- A holder is the host itself or a job, as in cache.hour. Amounts are whole card-milliseconds, or millijoules.

-- The batch, as in cache.stale_host.
CREATE TEMP TABLE IF NOT EXISTS taken_host (
    host_key     uuid PRIMARY KEY,
    since        timestamptz NOT NULL,
    during       tstzmultirange NOT NULL,
    process_keys uuid[] NOT NULL,
    jobs         uuid[] NOT NULL
) ON COMMIT DELETE ROWS;

-- What cache.coverage holds for each of them, and what it held.
CREATE TEMP TABLE IF NOT EXISTS host_coverage (
    host_key     uuid PRIMARY KEY,
    covered      tstzmultirange NOT NULL,
    was_covered  tstzmultirange NOT NULL,
    runs_key     uuid,
    runs_changed boolean NOT NULL
) ON COMMIT DELETE ROWS;

-- The processes whose stretch of use is worked out again, as in rules.process.
CREATE TEMP TABLE IF NOT EXISTS stale_process (
    process_key  uuid PRIMARY KEY,
    host_key     uuid NOT NULL,
    job_key      uuid NOT NULL,
    topology_key uuid,
    from_trace   boolean NOT NULL,
    opened_kfd   boolean NOT NULL,
    used         integer[],
    pid          integer NOT NULL,
    start_ticks  bigint NOT NULL,
    started_at   timestamptz,
    holds_until  timestamptz
) ON COMMIT DELETE ROWS;

-- The jobs whose grant on a host is worked out again.
CREATE TEMP TABLE IF NOT EXISTS stale_share (
    job_key  uuid,
    host_key uuid,
    is_whole boolean NOT NULL, -- so are the stretches of all its processes there
    PRIMARY KEY (job_key, host_key)
) ON COMMIT DELETE ROWS;

-- The stretches of those processes, grants and hosts: as they should be, and as they are in cache.stretch.
CREATE TEMP TABLE IF NOT EXISTS either_stretch (
    stored_at    tid, -- NULL for one as it should be
    host_key     uuid NOT NULL,
    owner_key    uuid NOT NULL,
    kind         text NOT NULL,
    topology_key uuid,
    nodes        integer[],
    process_key  uuid,
    pid          integer,
    start_ticks  bigint,
    holder       uuid,
    account      text,
    user_name    text,
    during       tstzrange NOT NULL
) ON COMMIT DELETE ROWS;

-- Those that differ.
CREATE TEMP TABLE IF NOT EXISTS changed_stretch (
    stored_at    tid[],
    host_key     uuid NOT NULL,
    owner_key    uuid NOT NULL,
    kind         text NOT NULL,
    topology_key uuid,
    nodes        integer[],
    process_key  uuid,
    pid          integer,
    start_ticks  bigint,
    holder       uuid,
    account      text,
    user_name    text,
    during       tstzmultirange NOT NULL,
    was_during   tstzmultirange NOT NULL
) ON COMMIT DELETE ROWS;

-- The hours of each host that may have changed.
CREATE TEMP TABLE IF NOT EXISTS stale_hours (
    host_key    uuid PRIMARY KEY,
    since       timestamptz NOT NULL,
    hours       tstzmultirange NOT NULL,
    covered     tstzmultirange NOT NULL,
    known       tstzmultirange NOT NULL, -- from the first time that is covered to the last
    for_samples tstzmultirange NOT NULL  -- when its samples, or whom they count for, have changed
) ON COMMIT DELETE ROWS;

-- The hours that are computed in this turn.
CREATE TEMP TABLE IF NOT EXISTS slice (
    host_key      uuid,
    hour          timestamptz,
    covered       tstzmultirange NOT NULL,
    known         tstzmultirange NOT NULL,
    windows       integer,     -- as in cache.hour
    counted_until timestamptz,
    count_after   timestamptz, -- windows that end later are added: -infinity starts again, and NULL adds none
    PRIMARY KEY (host_key, hour)
) ON COMMIT DELETE ROWS;

-- The same times for each host.
CREATE TEMP TABLE IF NOT EXISTS watched (
    host_key uuid PRIMARY KEY,
    covered  tstzmultirange NOT NULL,
    known    tstzmultirange NOT NULL
) ON COMMIT DELETE ROWS;

-- The stored stretches, cut to those times.
CREATE TEMP TABLE IF NOT EXISTS stretch (
    host_key     uuid NOT NULL,
    owner_key    uuid NOT NULL,
    kind         text NOT NULL,
    topology_key uuid,
    nodes        integer[],
    pid          integer,
    start_ticks  bigint,
    holder       uuid,
    account      text,
    user_name    text,
    during       tstzmultirange NOT NULL
) ON COMMIT DELETE ROWS;
CREATE INDEX IF NOT EXISTS stretch_of_holder ON stretch (host_key, holder);
CREATE INDEX IF NOT EXISTS stretch_of_pid ON stretch (host_key, pid);

-- When each job held each GPU or partition. The host has a row for each card, with no part.
CREATE TEMP TABLE IF NOT EXISTS hold (
    host_key uuid NOT NULL,
    holder   uuid NOT NULL,
    model    text NOT NULL,
    card     text NOT NULL,
    part     integer,         -- its place in the card, which outlasts a change of node numbers
    share    float8 NOT NULL, -- of the card
    granted  tstzmultirange NOT NULL,
    unused   tstzmultirange NOT NULL,
    touched  tstzmultirange NOT NULL,
    unknown  tstzmultirange NOT NULL, -- when it may have held it
    there    tstzmultirange           -- when the host had the card
) ON COMMIT DELETE ROWS;

-- The windows of samples that are to be counted, as in ledger.samples.
CREATE TEMP TABLE IF NOT EXISTS sample_window (
    window_id    bigint NOT NULL,
    host_key     uuid NOT NULL,
    topology_key uuid,
    during       tstzrange NOT NULL,
    offset_ms    integer[] NOT NULL,
    cards        ledger.card_series[] COMPRESSION lz4,
    processes    ledger.process_series[] COMPRESSION lz4,
    sensors      ledger.sensor_series[] COMPRESSION lz4
) ON COMMIT DELETE ROWS;

-- Each sample of a card in them.
CREATE TEMP TABLE IF NOT EXISTS reading (
    window_id      bigint NOT NULL,
    series         bigint NOT NULL, -- the card's place in the window
    host_key       uuid NOT NULL,
    hour           timestamptz NOT NULL,
    model          text NOT NULL,
    card           text,
    at             timestamptz NOT NULL,
    weight         float8 NOT NULL, -- the milliseconds that it stands for
    busy           float8,          -- from 0 to 1
    partition_busy smallint[],
    energy         float8,
    clock          smallint,
    hotspot        smallint,
    by_heat        smallint,
    by_power       smallint
) ON COMMIT DELETE ROWS;

-- What each job's samples of each card add up to in one window. The columns from working on are as in cache.card_hour.
CREATE TEMP TABLE IF NOT EXISTS job_load_sum (
    window_id  bigint NOT NULL,
    host_key   uuid NOT NULL,
    hour       timestamptz NOT NULL,
    holder     uuid NOT NULL,
    model      text NOT NULL,
    card       text NOT NULL,
    is_whole   boolean NOT NULL,
    sixteenths integer, -- how busy it was at most; NULL if that is unknown, or the job only held it
    sampled    float8 NOT NULL,
    busy       float8,
    energy     float8,
    working    float8,
    clock      float8,
    judged     float8,
    by_heat    float8,
    by_power   float8,
    hottest    smallint,
    hot_since  timestamptz
) ON COMMIT DELETE ROWS;

-- When each job used or only held each GPU or partition, for each hour that this reaches into.
CREATE TEMP TABLE IF NOT EXISTS card_use (
    host_key   uuid NOT NULL,
    hour       timestamptz NOT NULL,
    card       text NOT NULL,
    part       integer NOT NULL,
    holder     uuid NOT NULL,
    during     tstzrange NOT NULL,
    share      float8 NOT NULL,
    is_touched boolean NOT NULL,
    is_alone   boolean NOT NULL -- no other row has any part of the card meanwhile
) ON COMMIT DELETE ROWS;
CREATE INDEX IF NOT EXISTS card_use_in_hour ON card_use (host_key, hour, card);

-- The parts from which the new hours are summed. measure names a column of cache.hour.
CREATE TEMP TABLE IF NOT EXISTS amount (
    host_key  uuid NOT NULL,
    hour      timestamptz NOT NULL,
    holder    uuid,
    model     text NOT NULL,
    measure   text NOT NULL,
    amount    float8,
    histogram bigint[]
) ON COMMIT DELETE ROWS;

-- Those hours as in cache.hour: the old ones with sign -1, and the new with +1.
CREATE TEMP TABLE IF NOT EXISTS hour_change (
    sign            integer NOT NULL,
    host_key        uuid NOT NULL,
    hour            timestamptz NOT NULL,
    holder          uuid NOT NULL,
    model           text NOT NULL,
    job_key         uuid,
    account         text,
    user_name       text,
    present         bigint NOT NULL,
    granted         bigint NOT NULL,
    touched         bigint NOT NULL,
    idle            bigint NOT NULL,
    unused          bigint NOT NULL,
    no_data         bigint NOT NULL,
    unknown_grant   bigint NOT NULL,
    sampled         bigint NOT NULL,
    busy            bigint NOT NULL,
    histogram       bigint[],
    peak_vram_bytes bigint,
    energy          bigint NOT NULL,
    windows         integer NOT NULL,
    counted_until   timestamptz
) ON COMMIT DELETE ROWS;

-- The net change of each hour: for the fleet, where job_key is NULL, and for each job.
CREATE TEMP TABLE IF NOT EXISTS total_change (
    hour            timestamptz NOT NULL,
    cluster         text NOT NULL,
    model           text NOT NULL,
    job_key         uuid,
    account         text,
    user_name       text,
    present         bigint NOT NULL,
    granted         bigint NOT NULL,
    touched         bigint NOT NULL,
    idle            bigint NOT NULL,
    unused          bigint NOT NULL,
    no_data         bigint NOT NULL,
    unknown_grant   bigint NOT NULL,
    sampled         bigint NOT NULL,
    busy            bigint NOT NULL,
    histogram       bigint[],
    peak_vram_bytes bigint,
    energy          bigint NOT NULL
) ON COMMIT DELETE ROWS;

-- The jobs that are to be judged again.
CREATE TEMP TABLE IF NOT EXISTS disturbed_job (
    job_key uuid NOT NULL,
    since   timestamptz NOT NULL
) ON COMMIT DELETE ROWS;
