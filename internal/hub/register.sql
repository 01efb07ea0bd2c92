-- Stores a member, with the options of its foreign server and of its login.
CREATE PROCEDURE pg_temp.register(name text, server jsonb, login jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    changes constant text := $query$
        SELECT string_agg(CASE WHEN new.key IS NULL THEN format('DROP %I', old.option_name)
            WHEN old.option_name IS NULL THEN format('ADD %I %L', new.key, new.value)
            ELSE format('SET %I %L', new.key, new.value) END, ', ')
        FROM pg_options_to_table($1) old FULL JOIN jsonb_each_text($2) new ON new.key = old.option_name
    $query$;
    options text;
BEGIN
    INSERT INTO ledger.member (name) VALUES (name);

    -- The views may depend on the server, so it is changed and not made anew.
    EXECUTE format('CREATE SERVER IF NOT EXISTS %I TYPE %L FOREIGN DATA WRAPPER postgres_fdw', name, 'gpuledger');
    EXECUTE changes INTO options USING (SELECT srvoptions FROM pg_foreign_server WHERE srvname = name), server;
    EXECUTE format('ALTER SERVER %I OPTIONS (%s)', name, options);

    -- A view reads with its owner's login, so no reader needs one, or can see this one.
    EXECUTE format('DROP USER MAPPING IF EXISTS FOR CURRENT_USER SERVER %I', name);
    EXECUTE format('CREATE USER MAPPING FOR CURRENT_USER SERVER %I OPTIONS (user %L, password %L)',
        name, login ->> 'user', login ->> 'password');
END $$
