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
