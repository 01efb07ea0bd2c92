-- +goose Up
CREATE TYPE ledger.gpu_binary AS (
    path       text,
    is_program boolean,
    format     text,
    targets    text[],
    units      integer,
    problem    text
);

CREATE TABLE ledger.binaries (
    binaries_key uuid PRIMARY KEY, -- a hash of the list
    binaries     ledger.gpu_binary[] COMPRESSION lz4
);

-- What a process has mapped.
CREATE TABLE ledger.mapped (
    process_key    uuid PRIMARY KEY,
    run_id         uuid NOT NULL,
    seq            bigint NOT NULL,
    uptime_ns      bigint NOT NULL,
    binaries_key   uuid NOT NULL,
    hipdnn_plugins text[]
);

-- A site writes here through the view site_engines.
CREATE TABLE ledger.site_engine (
    engine     text PRIMARY KEY CHECK (engine <> ''),
    engine_id  bigint,
    plugin     text CHECK (plugin NOT LIKE '%/%'),
    operations text[],
    processors text[]
);

-- rules.cu_mask for an ordinary stream, once for all processes with the same visibility and settings.
CREATE TABLE cache.cu_mask (
    derivation_key      uuid,
    settings_key        uuid,
    node_id             integer,
    hsa_gpus            integer NOT NULL,
    most_cus            integer NOT NULL,
    wgp_mode            boolean,
    hip_multiprocessors integer,
    enabled_cus         integer,
    mask                text,
    hip_reported_mask   text,
    masked_by           text,
    problem             text,
    PRIMARY KEY (derivation_key, node_id, settings_key),
    FOREIGN KEY (derivation_key, node_id) REFERENCES cache.visibility ON DELETE CASCADE
);
