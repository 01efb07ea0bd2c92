-- The code that each binary would load. The program, and what fits worst, come first.
SELECT path, isa, target, match
FROM job_code_targets WHERE job_key = $1
GROUP BY path, is_program, isa, target, match
ORDER BY NOT is_program, array_position('{none,SPIR-V,generic,fewer features,exact}', match), path, isa, target
