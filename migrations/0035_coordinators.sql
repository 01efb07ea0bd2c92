-- +goose Up
-- A site writes here through the view site_coordinators.
CREATE TABLE ledger.coordinator (
    user_name text,
    account   text,
    cluster   text DEFAULT 'default',
    PRIMARY KEY (user_name, account, cluster)
);
