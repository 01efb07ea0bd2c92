-- The limits and phrases of the findings on cards.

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

-- Cards are read every 10 s and not at all during a reset, so a fault may be first read this long after it ended a job.
CREATE OR REPLACE FUNCTION rules.fault_delay() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '20 seconds' $$;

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

CREATE OR REPLACE FUNCTION rules.gib(bytes numeric) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT round(bytes / 1073741824, 1) || ' GiB' $$;

-- "job 17", or "ann@gpu1, outside any job".
CREATE OR REPLACE FUNCTION rules.job_called(scheduler text, job_id text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN rules.is_scheduled(scheduler) THEN 'job ' || job_id ELSE job_id || ', outside any job' END
$$;

-- Drains a host, or where the scheduler's commands are unknown, gives another line to paste.
CREATE OR REPLACE FUNCTION rules.drain_or(scheduler text, host text, code text, remark text, otherwise text)
RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN rules.fix_to_drain(scheduler, host, code) = rules.fix_to_drain(NULL, host, code)
        THEN 'ssh ' || rules.shell_word(host) || ' ' || otherwise
        ELSE rules.remarked(rules.fix_to_drain(scheduler, host, code), remark)
    END
$$;

-- A reset takes the card's whole hive with it, so it is never the line to paste.
CREATE OR REPLACE FUNCTION rules.fix_for_stranded(scheduler text, host text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT rules.drain_or(scheduler, host, 'STRANDED_VRAM', 'once it is empty, reset the card or reboot',
        '"sudo fuser -v /dev/kfd /dev/dri/render*"  # end what is left, or reset the card once the host is empty')
$$;
