-- The limits of the findings on cards.

-- The rise of a RAS counter. It starts again from 0 with the driver, so a fall is a restart and not a repair.
CREATE OR REPLACE FUNCTION rules.rise(before bigint, after bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN after < before THEN after ELSE after - before END
$$;

-- For how long errors count against a host, and for how long a card that is gone is missed.
CREATE OR REPLACE FUNCTION rules.errors_count_for() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '7 days' $$;
CREATE OR REPLACE FUNCTION rules.card_missed_for() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '30 days' $$;

-- A card is read twice when a job ends, and does not answer in a reset. So a job's fault may be first read this late.
CREATE OR REPLACE FUNCTION rules.fault_delay() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '20 seconds' $$;

-- The last time at which a job's own fault may be first read.
-- A job that was not seen to end may have outlived its last heartbeat by the time to the next.
CREATE OR REPLACE FUNCTION rules.fault_deadline(last_seen_at timestamptz, state text) RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT last_seen_at + rules.fault_delay() + CASE state WHEN 'ended' THEN interval '0' ELSE '30 seconds' END
$$;

-- Between two jobs a site may reload the driver, which takes its cards away for up to this long.
CREATE OR REPLACE FUNCTION rules.driver_reload() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '5 minutes' $$;

CREATE OR REPLACE FUNCTION rules.stall_after() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '5 minutes' $$;

-- Samples further apart than this say nothing of the time between them.
CREATE OR REPLACE FUNCTION rules.sample_gap() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '1 minute' $$;

-- The least memory that is in a job's way. An idle MI300X holds about 0.3 GiB for the driver.
CREATE OR REPLACE FUNCTION rules.dirty_bytes() RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT 768::bigint << 20 $$;

-- The most that the driver is taken to hold for a card's processes without counting it as theirs.
CREATE OR REPLACE FUNCTION rules.uncounted_bytes() RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT 4::bigint << 30 $$;

-- Whether a card is free of processes. A monitoring daemon holds a few MiB.
CREATE OR REPLACE FUNCTION rules.is_vacant(owned_bytes bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT owned_bytes < 64 << 20 $$;

-- Whether a sample shows memory that no process owns. It is NULL if the card's processes may account for it.
CREATE OR REPLACE FUNCTION rules.is_stranded(vram_bytes bigint, owned_bytes bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN vram_bytes - owned_bytes < rules.dirty_bytes() THEN false
        WHEN vram_bytes - owned_bytes >= rules.uncounted_bytes() THEN true
        WHEN vram_bytes IS NOT NULL AND rules.is_vacant(owned_bytes) THEN true
    END
$$;

-- How many times as long as its job's median GPU a straggler takes.
CREATE OR REPLACE FUNCTION rules.straggler_ratio() RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT 1.25::float8 $$;
