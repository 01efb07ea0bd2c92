-- The working tables of the stage history. They are private to a connection, and each commit empties them.

-- The one cursor that moves in this turn, as in cache.history.
CREATE TEMP TABLE IF NOT EXISTS taken_cursor (
    part       text NOT NULL,
    stages     text[] NOT NULL,
    before_at  timestamptz NOT NULL,
    before_key uuid NOT NULL
) ON COMMIT DELETE ROWS;

-- The items that it passes. Each part is in descending order of these two.
CREATE TEMP TABLE IF NOT EXISTS past_item (
    at  timestamptz NOT NULL,
    key uuid NOT NULL
) ON COMMIT DELETE ROWS;
