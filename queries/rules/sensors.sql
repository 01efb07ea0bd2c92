-- How a card's sensors and the driver's events are read.

-- The driver keeps no count of an MI300A's memory, and writes 0. The model is looked up only for that figure.
CREATE OR REPLACE FUNCTION rules.card_vram(bytes bigint, model text) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN bytes > 0 THEN bytes WHEN bytes = 0 AND model IS DISTINCT FROM 'MI300A' THEN 0 END
$$;

-- The causes can overlap, so this is the least for which a card was held back by any kind of heat.
CREATE OR REPLACE FUNCTION rules.by_heat(chip smallint, memory smallint, regulator smallint, prochot smallint)
RETURNS smallint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT nullif(greatest(chip, memory, regulator, prochot), -1)
$$;

-- One sample's part of a series that has every partition for each sample in turn.
CREATE OR REPLACE FUNCTION rules.partitions_at(series smallint[], sample integer, samples integer) RETURNS smallint[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN series[sample * cardinality(series) / samples] >= 0
        THEN series[(sample - 1) * cardinality(series) / samples + 1 : sample * cardinality(series) / samples] END
$$;

-- The weight by which energy is split among what shares one meter. An idle card draws about a fifth of its limit.
CREATE OR REPLACE FUNCTION rules.draw(busy float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 0.2 + 0.8 * coalesce(busy, 0)
$$;

-- No card draws nothing, so 0 means that nothing was measured.
CREATE OR REPLACE FUNCTION rules.kwh(millijoules bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT nullif(millijoules, 0) / 3.6e9::float8
$$;

CREATE OR REPLACE FUNCTION rules.longest_reset() RETURNS interval
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT interval '5 minutes' $$;

CREATE OR REPLACE FUNCTION rules.event_in_words(event text, part text, address text, count bigint) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE event
        WHEN 'page_fault' THEN concat_ws(' at ', 'page fault', address)
        WHEN 'retry_page_fault' THEN concat_ws(' at ', 'page fault that was tried again', address)
        WHEN 'ring_timeout' THEN concat_ws(' ', 'timeout of the ring', part)
        WHEN 'fatal_error' THEN 'fatal hardware error'
        WHEN 'records_lost' THEN rules.tally(count, 'record') || ' of the kernel''s log went unread'
        WHEN 'events_left_out' THEN rules.tally(count, 'event') || ' of a flood went unreported'
        ELSE concat_ws(' ', count, replace(event, '_', ' '), 'in ' || part)
    END
$$;

-- A stored percentage, from 0 to 1.
CREATE OR REPLACE FUNCTION rules.busy(percent smallint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN percent >= 0 THEN least(percent, 100) / 100::float8 END
$$;

-- A sample's energy: by the card's counter, or else its power for the time that the sample stands for.
CREATE OR REPLACE FUNCTION rules.millijoules(joules integer, watts smallint, milliseconds float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN joules >= 0 THEN joules * 1000::float8 WHEN watts >= 0 THEN watts * milliseconds END
$$;
