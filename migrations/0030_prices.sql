-- +goose Up
-- A site writes here through the view site_prices.
CREATE TABLE ledger.site_price (
    item       text NOT NULL CONSTRAINT item_is_a_model_or_kwh CHECK (item ~ '^\S(.{0,200}\S)?$'),
    valid_from date NOT NULL,
    price      numeric CONSTRAINT price_is_from_0_to_a_billion CHECK (price BETWEEN 0 AND 1e9)
);
CREATE UNIQUE INDEX one_price_for_an_item_and_day ON ledger.site_price (lower(item), valid_from);
