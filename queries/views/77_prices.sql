-- What a site pays for its cards and its power.

CREATE OR REPLACE VIEW site_prices AS SELECT item, valid_from, price FROM ledger.site_price;

CALL rules.describe('site_prices',
    'A site''s own prices. Insert, update and delete here as the database''s owner; upgrades keep the rows.', $$
    item: A model, for one of its card-hours; or kWh. Letter case does not count.
    valid_from: The first day on which it holds. It holds until the item's next.
    price: In the site's currency. NULL ends the price before it.
$$);

-- Each cluster has its own rows, so that a hub applies each member's prices to that member's hours.
CREATE OR REPLACE VIEW prices AS
WITH entered AS MATERIALIZED ( -- worked out once, and not for each period
    SELECT valid_from, price, item, CASE WHEN lower(item) <> 'kwh' THEN coalesce(
        (SELECT min(model) FROM cache.card WHERE lower(model) = lower(item)), rules.model_of_type(item))
    END AS model
    FROM ledger.site_price
), model AS (
    SELECT model FROM entered WHERE model IS NOT NULL
    UNION
    SELECT model FROM cache.card WHERE EXISTS (SELECT FROM entered WHERE model IS NULL)
), period AS MATERIALIZED ( -- likewise, and not for each cluster
    SELECT model, daterange(since, lead(since) OVER (PARTITION BY model ORDER BY since)) AS during,
        (
            SELECT price FROM entered e WHERE e.model = start.model AND valid_from <= since
            ORDER BY valid_from DESC, item LIMIT 1
        ) AS card_hour,
        (
            SELECT price FROM entered e WHERE e.model IS NULL AND valid_from <= since ORDER BY valid_from DESC LIMIT 1
        ) AS kwh
    FROM (
        SELECT DISTINCT m.model, valid_from AS since FROM model m JOIN entered e ON e.model = m.model OR e.model IS NULL
    ) start
)
SELECT cluster, model, during, card_hour, kwh FROM period, (SELECT DISTINCT cluster FROM ledger.host) known;

CALL rules.describe('prices',
    'site_prices, laid out for a join by cluster, model and during @> day. No two rows of a model overlap.', $$
    during: The days on which both prices hold.
    card_hour, kwh: The price of one; NULL if there is none.
$$);
