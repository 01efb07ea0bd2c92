-- +goose Up
-- The databases that this one joins. If there is any, this is a hub, and it stores nothing of its own.
-- Each has a foreign server of the same name.
CREATE TABLE ledger.member (name text PRIMARY KEY);
