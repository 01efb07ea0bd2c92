-- Stores a kernel's key, name and demangled name. One that was kept mangled for lack of time gets another chance.
WITH mended AS (
    UPDATE ledger.kernel SET demangled = $3
    WHERE kernel_key = $1 AND name = $2 AND starts_with(name, demangled) AND demangled <> $3
)
INSERT INTO ledger.kernel (kernel_key, name, demangled) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING
