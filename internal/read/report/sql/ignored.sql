-- A mistyped variable would otherwise pass for one that hides nothing.
SELECT name FROM unnest($1::text[]) name WHERE NOT rules.bears_on_visibility(name)
