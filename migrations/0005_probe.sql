-- +goose Up
CREATE TABLE ledger.runtime (
    process_key uuid,
    api         text CHECK (api IN ('hip', 'opencl')),
    run_id      uuid NOT NULL,
    seq         bigint NOT NULL,
    uptime_ns   bigint NOT NULL,
    env         jsonb,
    env_cut     text[],
    node_ids    integer[],
    PRIMARY KEY (process_key, api)
);

CREATE TABLE ledger.stream_mask (
    process_key uuid,
    session     bigint,
    number      integer,
    stream      numeric(20),
    node_id     integer,
    words       bigint[],
    PRIMARY KEY (process_key, session, number)
);

CREATE TABLE ledger.engine_use (
    process_key uuid,
    session     bigint,
    engine_id   bigint,
    node_id     integer,
    executions  bigint NOT NULL,
    PRIMARY KEY (process_key, session, engine_id, node_id)
);

CREATE TABLE ledger.probe_session (
    process_key      uuid,
    session          bigint,
    run_id           uuid NOT NULL,
    seq              bigint NOT NULL,
    uptime_ns        bigint NOT NULL,
    times_all        boolean NOT NULL,
    finished         boolean NOT NULL,
    lost_timings     bigint NOT NULL,
    dropped_launches bigint NOT NULL,
    dropped_masks    bigint NOT NULL,
    PRIMARY KEY (process_key, session)
);

CREATE TABLE ledger.device (
    process_key               uuid,
    number                    integer,
    run_id                    uuid NOT NULL,
    seq                       bigint NOT NULL,
    uptime_ns                 bigint NOT NULL,
    api                       text NOT NULL CHECK (api IN ('hip', 'opencl')),
    ordinal                   integer,
    node_id                   integer,
    name                      text,
    arch                      text,
    pci_domain                integer,
    pci_bus                   integer,
    pci_device                integer,
    pci_function              integer,
    global_memory             bigint,
    shared_per_block          bigint,
    shared_per_multiprocessor bigint,
    warp_size                 bigint,
    threads_per_block         bigint,
    max_block                 bigint[],
    max_grid                  bigint[],
    clock_khz                 bigint,
    multiprocessors           bigint,
    PRIMARY KEY (process_key, number)
);
