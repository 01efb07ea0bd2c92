-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table. The next file does the slow work.
LOCK TABLE cache.stale_host, cache.refresh_failure, cache.process, cache.visibility, cache.stretch, cache.job_kernels;

-- The version of the rules that each stage of the refresh derives by.
CREATE TABLE cache.stage (
    stage   text PRIMARY KEY,
    version text NOT NULL
);

-- How far back each part of history has been derived again since those rules changed. A part that is done has no row.
CREATE TABLE cache.history (
    part       text PRIMARY KEY,
    stages     text[] NOT NULL, -- those whose rules have changed
    since      timestamptz NOT NULL DEFAULT now(),
    before_at  timestamptz NOT NULL DEFAULT 'infinity',
    before_key uuid NOT NULL DEFAULT 'ffffffff-ffff-ffff-ffff-ffffffffffff',
    moved_at   timestamptz -- when it last queued work
);

ALTER TABLE cache.refresh_failure ADD COLUMN stage text;

-- The processes that have changed on the host. A job in the column jobs has changed as a whole.
ALTER TABLE cache.stale_host ADD COLUMN process_keys uuid[] NOT NULL DEFAULT '{}';

-- Ended processes that are alike share a group_key. The first of them stands for all, and the others for none.
ALTER TABLE cache.process
    ADD COLUMN group_key             uuid,
    ADD COLUMN stands_for            integer NOT NULL DEFAULT 1,
    -- These are set only where a process stands for several.
    ADD COLUMN group_last_started_at timestamptz,
    ADD COLUMN group_ended_at        timestamptz,
    ADD COLUMN group_lowest_pid      integer;

ALTER TABLE cache.visibility
    ADD COLUMN version     text, -- of the stage facts
    ADD COLUMN hidden_code text, -- what hidden_by says, for rules to read
    ADD COLUMN cut_code    text; -- the same for cut_short

ALTER TABLE cache.stretch ADD COLUMN process_key uuid;

ALTER TABLE cache.job_kernels ADD COLUMN version text NOT NULL DEFAULT ''; -- of the rules that summed it

DROP FUNCTION IF EXISTS rules.unhide(text, jsonb, boolean);
